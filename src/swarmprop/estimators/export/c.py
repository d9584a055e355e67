"""A model as one file of C99, which needs only the standard library."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import accumulate

from swarmprop.estimators.export.graph import Node
from swarmprop.estimators.export.source import SPELLINGS, Source
from swarmprop.estimators.export.tracing import trace
from swarmprop.estimators.storage import Saved

OPENING = """\
/* A model that swarmprop has fitted. Compile it as C99 or later, with the maths library (-lm) and
 * without -ffast-math.
 *
 * x has a number for each of input_names, in that order, with NAN for a gap.
 * predict_all(x, y) writes a number to y for each of output_names.
{more} */
#include <math.h>
#include <string.h>
"""
ONE_OUTPUT = """\
double predict(const double *x) {
    double y[1];
    model(x, y);
    return y[0];
}
"""
LIKELIEST = """\
double predict(const double *x) {
    double y[OUTPUTS];
    int best = 0;
    model(x, y);
    for (int k = 1; k < OUTPUTS; k++)
        if (y[k] > y[best]) best = k;
    return isnan(y[best]) ? NAN : (double)best;
}
"""
CATEGORY = """\
double category(int input, const char *text) {
    for (int k = FIRST_LEVEL[input]; k < FIRST_LEVEL[input + 1]; k++)
        if (strcmp(text, category_names[k]) == 0) return k - FIRST_LEVEL[input];
    return -1;
}
"""
HELPERS = {
    "sign": "static double sign(double a) { return a > 0 ? 1 : a < 0 ? -1 : a; }\n",
    "max": "static double larger(double a, double b) { return a > b || isnan(a) ? a : b; }\n",
    "min": "static double smaller(double a, double b) { return a < b || isnan(a) ? a : b; }\n",
    "sum": """\
static double sum(const double *x, int n) {
    double total = 0;
    for (int i = 0; i < n; i++) total += x[i];
    return total;
}
""",
    "largest": """\
static double largest(const double *x, int n) {
    double most = x[0];
    for (int i = 1; i < n; i++) most = x[i] > most ? x[i] : most;
    return most;
}
""",
    "affine": """\
static void affine(const double *x, int n, const double *matrix, const double *offsets, int width,
                   double *y) {
    for (int k = 0; k < width; k++) {
        y[k] = offsets[k];
        for (int i = 0; i < n; i++) y[k] += matrix[k * n + i] * x[i];
    }
}
""",
    "kernel": """\
static void kernel(const double *x, int n, double share, int count, const double *centres,
                   const double *weights, const double *reach, int power, int width, double *y) {
    for (int k = 0; k < width; k++) y[k] = 0;
    for (int c = 0; share != 0 && c < count; c++) {
        double distance = 0, height;
        for (int i = 0; i < n; i++) distance += fabs(x[i] - centres[c * n + i]);
        if (reach && distance >= reach[c]) continue;
        height = reach ? pow(1 - distance / reach[c], power) : exp(-distance);
        for (int k = 0; k < width; k++) y[k] += share * height * weights[c * width + k];
    }
}
""",
}


class _C(Source):
    spellings = SPELLINGS | {
        "**": "pow({0}, {1})",
        "abs": "fabs({0})",
        "isnan": "isnan({0}) != 0",
        "where": "{0} != 0 ? {1} : {2}",
    }
    nan, infinity = "NAN", "INFINITY"

    def array(self, name: str, rows: str, is_whole: bool) -> str:
        return f"static const {'int' if is_whole else 'double'} {name}[] = {{\n{rows}\n}};\n"

    def listed(self, numbers: list[str]) -> str:
        return f"(const double[]){{{', '.join(numbers)}}}"

    def statement(self, name: str, value: str, width: int) -> str:
        if width == 1:
            return f"const double {name} = {value};"
        return f"double {name}[{width}];\nfor (int i = 0; i < {width}; i++) {name}[i] = {value};"

    def reduction(self, operation: str, vector: str, width: int) -> str:
        return f"{operation}({vector}, {width})"

    def join(self, name: str, node: Node, *parts: str) -> str:
        widths = [each.width for each in node.arguments]
        places = zip(parts, accumulate(widths, initial=0), widths, strict=False)
        copies = (_copy(f"{name} + {first}", part, width) for part, first, width in places)
        return "\n".join([f"double {name}[{node.width}];", *copies])

    def affine(self, name: str, node: Node, x: str) -> str:
        arguments = x, node.arguments[0].width, *map(self.table, node.data), node.width, name
        return f"double {name}[{node.width}];\naffine({', '.join(map(str, arguments))});"

    def kernel(self, name: str, node: Node, x: str, share: str) -> str:
        centres, weights, reach, power = node.data
        arguments = x, node.arguments[0].width, f"({share})[0]", len(centres)
        tables = map(self.table, (centres, weights)), "0" if reach is None else self.table(reach)
        listed = ", ".join(map(str, (*arguments, *tables[0], tables[1], power, node.width, name)))
        return f"double {name}[{node.width}];\nkernel({listed});"

    def average(self, name: str, node: Node, x: str, when: str, otherwise: str) -> str:
        (draws, extra), n, width = node.data.table.shape, node.arguments[0].width, node.width
        each = f"for (int i = 0; i < {width}; i++)"
        return f"""\
double {name}[{width}];
{each} {name}[i] = {when}[0] != 0 ? 0 : {otherwise}[i];
for (int draw = 0; {when}[0] != 0 && draw < {draws}; draw++) {{
    double both[{n + extra}], drawn[{width}];
    {_copy("both", x, n)}
    {_copy(f"both + {n}", f"{self.table(node.data.table)} + draw * {extra}", extra)}
    {self.drawn(node)}(both, drawn);
    {each} {name}[i] += drawn[i] / {draws};
}}"""

    def body(self, name: str, lines: list[str], result: str, width: int) -> str:
        inside = "\n".join(["(void)x;", *lines, _copy("y", result, width)]).replace("\n", "\n    ")
        return f"static void {name}(const double *x, double *y) {{\n    {inside}\n}}\n"


def _copy(target: str, origin: str, width: int) -> str:
    return f"memcpy({target}, ({origin}), {width} * sizeof(double));"


def _strings(name: str, texts: Iterable[str]) -> str:
    """Users' text stands in literals alone, where no byte of it can end one or form a trigraph."""

    def spelt(byte: int) -> str:
        return chr(byte) if 32 <= byte < 127 and byte not in b'"\\?' else f"\\{byte:03o}"

    rows = ("".join(map(spelt, text.encode(errors="replace"))) for text in texts)
    return f"const char *const {name}[] = {{\n" + "".join(f'    "{r}",\n' for r in rows) + "};\n"


def write(saved: Saved) -> bytes:
    source, encoding, more, ends = _C(), saved.encoding, list[str](), list[str]()
    source.function(trace(saved), "model")
    names = [
        f"enum {{ INPUTS = {len(encoding.columns)}, OUTPUTS = {len(saved.targets)} }};\n",
        _strings("input_names", encoding.columns),
        _strings("output_names", saved.targets),
    ]
    if saved.classes is not None:
        more.append("Those are the classes, and the numbers are their probabilities.")
    if saved.classes is not None and saved.flat:
        more.append("predict(x) returns the place of the likeliest, counted from 0.")
        ends.append(LIKELIEST)
    elif len(saved.targets) == 1:
        more.append("predict(x) returns the one prediction.")
        ends.append(ONE_OUTPUT)
    if encoding.categories:
        levels = [list(encoding.categories.get(name, ())) for name in encoding.columns]
        more.append('For a category, set x[i] = category(i, "its name"), as in category_names.')
        firsts = ", ".join(map(str, accumulate(map(len, levels), initial=0)))
        names.append(_strings("category_names", (level for own in levels for level in own)))
        ends += [f"static const int FIRST_LEVEL[] = {{{firsts}}};\n", CATEGORY]
    parts = [
        OPENING.format(more="".join(f" * {line}\n" for line in more)),
        *names,
        *source.definitions,
        *(text for name, text in HELPERS.items() if name in source.helpers),
        *source.functions,
        "void predict_all(const double *x, double *y) { model(x, y); }\n",
        *ends,
    ]
    return "\n".join(parts).encode()
