"""What a search found for one target, and its report."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from swarmprop.checks import check_integer
from swarmprop.formulas.formula import Formula, Interval, Term


class Disagreement(NamedTuple):
    """Two entries that the rows cannot tell apart, at a ``value`` of an ``input`` outside them."""

    entries: tuple[int, int]
    input: int
    value: float
    predictions: tuple[float, float]


@dataclass(frozen=True)
class LawReport:
    """What the search found for one target.

    Attributes:
        formulas: The short list, smallest first. It has the mean and the plain power law.
        entry: The place in that list of the one that the model computes.
        floor: The noise is relative for targets above this size, and absolute below. None
            means absolute everywhere.
        ranges: Each input's least and greatest value in the training rows.
        disagreements: Where entries that fit as well as the best one part from it.
        refused: A formula that fits far better, but cannot be shown finite within the ranges.
    """

    formulas: tuple[Formula, ...]
    entry: int
    floor: float | None
    ranges: tuple[Interval, ...]
    disagreements: tuple[Disagreement, ...] = ()
    refused: Formula | None = None

    @property
    def best(self) -> Formula:
        return min(self.formulas, key=lambda formula: formula.score)

    @property
    def found(self) -> bool:
        """Whether any formula beat the mean."""
        return bool(self.best.terms)

    def formula(self, terms: int | None = None, *, entry: int | None = None) -> Formula:
        """The model's own; or an ``entry`` of the list; or its best with so many ``terms``."""
        check_integer("formula", "entry", entry, 0, len(self.formulas) - 1, optional=True)
        own = self.formulas[self.entry if entry is None else entry]
        if terms is None or terms == len(own.terms):
            return own
        if entry is not None:
            raise ValueError("give terms or entry, and not both")
        if not (alike := [formula for formula in self.formulas if len(formula.terms) == terms]):
            sizes = sorted({len(formula.terms) for formula in self.formulas})
            raise ValueError(f"terms must be one of {', '.join(map(str, sizes))}, got {terms!r}")
        return min(alike, key=lambda formula: formula.score)

    def describe(self, names: Sequence[str]) -> str:
        """The formula is on the first line."""
        own = self.formula()
        weighting = "absolute" if self.floor is None else f"relative above {self.floor:.2g}"
        lines = [own.write(names), *self._verdict(names), f"Errors were weighted as {weighting}."]
        if self.refused:
            lines.append(
                f"{self.refused.write(names)} fits far better: its RMSE is {self.refused.rmse:.3g}."
                "\n  It was refused, as it may have a pole or a negative root within the ranges."
                " If you know that it is sound, fit it as your own formula."
            )
        if numbers := list(_numbers(own, names)):
            lines += ["Its numbers, each with its estimate and 95% interval:", *numbers]
        lines.append("Fitted on:")
        lines += [
            f"  {n} from {a:.6g} to {b:.6g}" for n, (a, b) in zip(names, self.ranges, strict=True)
        ]
        return "\n".join([*lines, *self._short_list(names), *self._outside(names)])

    def _verdict(self, names: Sequence[str]) -> list[str]:
        if self.found:
            return []
        mean, rivals = self.formulas[0], sorted(self.formulas[1:], key=lambda f: f.score)
        if not rivals or rivals[0].price is None or mean.price is None:
            return ["This is the mean: no law found."]
        rival, price = rivals[0], rivals[0].price - mean.price
        gain = max(0.0, price - rival.score + mean.score)
        return [
            f"The mean wins: no law found. The best rival is {rival.write(names)}.",
            f"  Its closer fit gains {gain:.1f} in score, but its form and numbers cost"
            f" {price:.1f}. Among so many forms, chance alone can give one that fits as well.",
        ]

    def _short_list(self, names: Sequence[str]) -> Iterator[str]:
        least = self.best.score
        yield "The short list, with median relative errors. A score of 6 is odds of 20 to 1:"
        yield f"  {'entry':>5} {'size':>4} {'RMSE':>9} {'relative':>8} {'score':>8}"
        for k, formula in enumerate(self.formulas):
            entry = "*" * (k == self.entry) + str(k)
            errors = f"{formula.rmse:9.3g} {min(formula.relative_error, 99):8.2%}"
            text = formula.write(names)
            if formula.is_plain:
                exponents = (
                    f", {names[f.input or 0]} {f.estimate or f.exponent:.3f} +- {f.error:.2g}"
                    for f in formula.terms[0].factors
                    if f.error
                )
                text += f"  (a plain power law{''.join(exponents)})"
            yield f"  {entry:>5} {formula.size:4} {errors} {formula.score - least:8.1f}  {text}"

    def _outside(self, names: Sequence[str]) -> Iterator[str]:
        if self.disagreements:
            yield "Other forms fit as well, but disagree outside the data:"
        for (best, rival), column, value, (one, other) in self.disagreements:
            yield (
                f"  at {names[column]} = {value:.4g}, entry {best} gives {one:.4g}"
                f" and entry {rival} gives {other:.4g}"
            )


def _numbers(formula: Formula, names: Sequence[str]) -> Iterator[str]:
    """A line for each, but for those that are 1 by the way the formula is written."""
    for term in dict.fromkeys(formula.walk()):
        if term.interval:
            what = f"coefficient of {Term(1.0, term.factors).write(names)}"
            what = what if term.factors else "constant"
            yield _line(what, term.coefficient, term.estimate, term.interval, term.conditional)
        for f in term.factors:
            what = f"exponent of {f.base(names)}"
            if f.interval:
                yield _line(what, f.exponent, f.estimate, f.interval)
            elif f.estimate is None and f.error:
                yield f"  {what}: {round(f.exponent, 12):.4g} +- {f.error:.2g}"


def _line(
    what: str,
    value: float,
    estimate: float | None,
    interval: Interval,
    conditional: Interval | None = None,
) -> str:
    low, high = conditional or interval
    share = max(abs(low), abs(high)) / (high - low) if high > low else math.inf
    digits = int(min(max(math.log10(share) + 3, 4), 12)) if 0 < share < math.inf else 12
    shown = [f"{number:.{digits}g}" for number in (value, estimate, *interval, low, high)]
    narrower = "" if shown[2:4] == shown[4:] else "; given the snapped exponents, {} to {}"
    return ("  {}: {}, estimated as {} ({} to {})" + narrower).format(what, *shown)
