"""What a fitted formula says of itself, as text."""

from __future__ import annotations

import math

import numpy as np

from swarmprop.formulas.fitted import FittedFormula, Parameter

MOST_TABULATED = 8  # parameters, of which all correlations are shown
STRONG = 0.9
MISFIT = 3.0
WEIGHTINGS = {
    "none": "Plain least squares",
    "given": "Least squares with the given weights",
    "known": "Least squares with the known errors",
    "noise": "Weighted least squares, for noise that grows with the prediction,",
}
WITHOUT_ERROR = {
    "undetermined": "not determined",
    "at a bound": "at its bound",
    "fixed": "fixed",
    "fitted": "no rows to spare",
}


def describe(model: FittedFormula, target: str, suspects: int) -> str:
    """The answer, the parameters, how well and how it was fitted, and any reasons for doubt."""
    lines = [equation(model, target)]
    rows = [("parameter", "value", "standard error", "95% interval")]
    rows += [(name, *_cells(parameter)) for name, parameter in model.parameters.items()]
    lines += _table(rows) if model.parameters else []
    lines.append(_goodness(model))
    left_out = f", without {suspects:,} that may be gross errors" * bool(suspects)
    lines.append(f"{WEIGHTINGS[model.weighting]} on {model.rows:,} rows{left_out}")
    lines += _correlations(model)
    names = ", ".join(model.parameters) or "none"
    lines.append(f"Columns: {', '.join(model.expression.inputs)}. Parameters: {names}.")
    return "\n".join(lines + doubts(model))


def equation(model: FittedFormula, target: str) -> str:
    values = [_cells(parameter)[0] for parameter in model.parameters.values()]
    return f"{target} = {model.expression.write(values)}"


def _cells(parameter: Parameter) -> tuple[str, str, str]:
    value, error, (low, high), status = parameter
    if status != "fitted" or math.isnan(error):
        return f"{value:.6g}", WITHOUT_ERROR[status], ""
    # Enough digits to show the error, however small it is beside the value.
    digits = int(np.clip(3 + math.log10(1 + abs(value) / (error or math.inf)), 4, 12))
    return f"{value:.{max(6, digits)}g}", f"{error:.4g}", f"{low:.{digits}g} to {high:.{digits}g}"


def _table(rows: list[tuple[str, ...]] | list[tuple[str, str, str, str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _goodness(model: FittedFormula) -> str:
    weighted = "" if model.weighting == "none" else "weighted "
    parts = [f"{weighted}R² {model.r_squared:.6f}"] * (not math.isnan(model.r_squared))
    if model.dof and model.weighting == "known":
        parts.append(f"reduced chi-square {model.deviation**2:.4g}")
    elif model.dof and model.weighting != "noise":
        at = " at a weight of 1" * (model.weighting == "given")
        parts.append(f"residual deviation {model.deviation:.4g}{at}")
    elif model.dof:
        parts.append(f"residual deviation {model.deviation:.4g} in a typical row")
    text = ", ".join([*parts, f"{model.dof:,} degree{'s' * (model.dof != 1)} of freedom"])
    return text[0].upper() + text[1:]


def _correlations(model: FittedFormula) -> list[str]:
    names, matrix = model.expression.parameters, model.correlation
    some = np.flatnonzero(model.errors > 0).tolist()
    if len(some) > MOST_TABULATED:
        pairs = [(i, j) for i in some for j in some if i < j and abs(matrix[i, j]) >= STRONG]
        listed = "; ".join(f"{names[i]} and {names[j]} {matrix[i, j]:.4f}" for i, j in pairs)
        return [f"Correlations beyond {STRONG}: {listed or 'none'}"]
    rows = [("", *(f" {names[j]}" for j in some[:-1]))]
    rows += [(names[i], *(f"{matrix[i, j]: .4f}" * (j < i) for j in some[:-1])) for i in some[1:]]
    return ["Correlations", *_table(rows)] if len(some) > 1 else []


def doubts(model: FittedFormula) -> list[str]:
    def having(status: str) -> list[str]:
        return [name for name, p in model.parameters.items() if p.status == status]

    lines = []
    if len(hidden := having("undetermined")) > 1:
        lines.append(
            f"{_listed(hidden)} cannot be told apart: other values give the same curve. "
            "Fix one with equal bounds, or simplify the formula."
        )
    elif hidden:
        lines.append(f"{hidden[0]} has no effect on the fit, so its value means nothing.")
    if held := having("at a bound"):
        verb = "sits" if len(held) == 1 else "each sit"
        lines.append(f"{_listed(held)} {verb} at a bound, and the other errors take that as exact.")
    if model.weighting == "known" and model.deviation > MISFIT:
        lines.append(
            f"The residuals are {model.deviation:.3g} times the given errors. Either those or the "
            "formula is wrong, and the standard errors are too small."
        )
    if not model.converged:
        lines.append(
            "The fit did not settle at a smooth minimum, so the errors are rough. A parameter may "
            "be running off to zero or infinity, or lie at a corner of the formula."
        )
    return lines


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
