"""Plausible values for a formula's parameters, from the formula and the data alone.

Each draw takes a row, and goes down the formula asking each part for a sensible size there: an
exponent near 1, a phase of some turns, a term like its neighbour, and the whole like the target.
A parameter gets the value that meets the request. So in ``exp(-((x - c)/w)**2)``, c falls among
the inputs and w is a share of their range, whatever their units.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from swarmprop._core import expression as kernels
from swarmprop._types import Floats
from swarmprop.formulas.expression import Expression, is_binary

LEAVES = ("constant", "input", "parameter")
MOST_TURNS = 2000  # of a wave over the data
ARITHMETIC: dict[str, Callable[..., Any]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
}


class Draws:
    """``values`` is (count, parameters).

    ``waves`` has each step inside a sine, with its input and the most turns that the rows show.
    """

    def __init__(
        self,
        expression: Expression,
        X: Floats,
        y: Floats,
        rows: int,
        given: Floats,
        rng: np.random.Generator,
    ) -> None:
        """``given`` is (count, parameters), with NaN for each value that is to be drawn."""
        self.steps, self.rng = expression.steps, rng
        self.X, self.count, self.values = X, len(given), given.copy()
        self.rows = rng.integers(len(X), size=self.count)
        self.open = set(np.flatnonzero(np.isnan(given).any(axis=0)).tolist())
        self.waves: dict[int, tuple[int, float]] = {}
        self.in_wave = False
        self.part = len(X) / rows  # of the table
        self.inside: list[frozenset[int]] = []  # each step's parameters
        self.reads: list[frozenset[int]] = []  # and its inputs
        for operation, first, second, _ in self.steps:
            for sets, leaf in ((self.inside, "parameter"), (self.reads, "input")):
                if operation in LEAVES:
                    sets.append(frozenset([int(first)] * (operation == leaf)))
                else:
                    sets.append(
                        sets[int(first)] | sets[second if is_binary(operation) else int(first)]
                    )
        self.known: dict[int, Floats] = {}
        with np.errstate(all="ignore"):
            self.ask(len(self.steps) - 1, y[self.rows])

    def sizes(self, low: float, high: float, negative: float = 0.5) -> Floats:
        signs = np.where(self.rng.random(self.count) < negative, -1.0, 1.0)
        return signs * np.exp(self.rng.uniform(math.log(low), math.log(high), self.count))

    def either(self, chance: float, one: Floats, other: Floats) -> Floats:
        return np.where(self.rng.random(self.count) < chance, one, other)

    def set(self, parameter: int, wanted: Floats | None) -> None:
        value = self.sizes(0.03, 30, 0.3)
        if wanted is not None:
            value = np.where(np.isfinite(wanted) & (wanted != 0), wanted, value)
        column = self.values[:, parameter]
        column[:] = np.where(np.isnan(column), value, column)

    def is_open(self, k: int) -> bool:
        return not self.open.isdisjoint(self.inside[k])

    def ask(self, k: int, wanted: Floats | None) -> Floats:
        """Settle step k's parameters so that it is about as wanted, and return its value."""
        if k not in self.known:
            self.known[k] = self._settle(k, wanted if self.is_open(k) else None)
        return self.known[k]

    def _settle(self, k: int, wanted: Floats | None) -> Floats:
        operation, first, b, _ = self.steps[k]
        a = int(first)
        if operation == "constant":
            return np.full(self.count, first)
        if operation == "input":
            return np.asarray(self.X[self.rows, a])
        if operation == "parameter":
            self.set(a, wanted)
            self.open.discard(a)
            return self.values[:, a]
        if operation == "*" and a == b:
            root = None if wanted is None else np.sqrt(np.abs(wanted)) * self.sizes(1, 1, 0.2)
            return self.ask(a, root) ** 2
        if operation == "**":
            exponent = self.ask(b, self._exponent(a))
            base = None if wanted is None or self.reads[a] else np.abs(wanted) ** (1 / exponent)
            if base is None and self.reads[b]:  # as a growth factor is
                base = np.exp(self.sizes(0.1, 10) / exponent)
            return np.asarray(np.abs(self.ask(a, base)) ** exponent)
        if is_binary(operation):
            return self._pair(operation, a, b, wanted)
        outer, self.in_wave = self.in_wave, self.in_wave or operation in ("sin", "cos")
        argument = self.ask(a, self._argument(operation, a, wanted))
        self.in_wave = outer
        return _apply(operation, argument)

    def _exponent(self, base: int) -> Floats:
        if self.steps[base].operation == "constant":
            return np.asarray(self.sizes(0.05, 10, 0.6) / np.log(abs(self.steps[base].first)))
        return self.sizes(0.1, 6, 0.4)

    def _pair(self, operation: str, a: int, b: int, wanted: Floats | None) -> Floats:
        # The side with nothing to settle goes first, or else the one with the data.
        swapped = (self.is_open(b), not self.reads[b]) < (self.is_open(a), not self.reads[a])
        lead, rest = (b, a) if swapped else (a, b)
        adds = operation in ("+", "-", "max")
        share = None
        if adds and wanted is not None:
            share = wanted if self.in_wave else wanted * self.sizes(0.1, 3, 0.3)
        known = self.ask(lead, share)
        if not adds:
            if wanted is None and self.reads[lead] and not self.reads[rest] and operation == "/":
                wanted = self.sizes(0.1, 10, 0.2)  # a ratio has no units
            if wanted is not None and operation == "*":
                wanted = wanted / known
            elif wanted is not None:
                wanted = wanted * known if swapped else known / wanted
        else:
            # A term cancels its neighbour at another row, as a location does, or is about as large.
            sign = -1.0 if operation == "+" else 1.0
            alike = known * self.sizes(0.01, 100, 0.4)
            if self.reads[lead] and not self.reads[rest]:
                alike = self.either(
                    1 if self.in_wave else 0.6, sign * self.rng.permutation(known), alike
                )
            if self.in_wave and self.steps[lead].operation != "input" and not self.reads[rest]:
                wanted = self.rng.uniform(-math.pi, math.pi, self.count)  # a phase
            elif wanted is None or operation == "max":
                wanted = alike
            elif operation == "+":
                wanted = wanted - known
            else:
                wanted = wanted + known if swapped else known - wanted
        other = self.ask(rest, wanted)
        pair = (other, known) if swapped else (known, other)
        return np.asarray(ARITHMETIC.get(operation, np.maximum)(*pair))

    def _argument(self, operation: str, a: int, wanted: Floats | None) -> Floats | None:
        if operation == "negate":
            return None if wanted is None else -wanted
        if operation in ("sin", "cos"):
            return self._phase(a)
        if operation in ("sqrt", "abs"):
            return None if wanted is None else np.abs(wanted) ** (2 if operation == "sqrt" else 1)
        if operation in ("log", "sign"):
            return None
        if operation == "arcsin":
            return self.sizes(0.05, 1)
        if operation == "exp" and not self.reads[a] and wanted is not None:
            return np.asarray(np.log(np.abs(wanted)))
        return self.sizes(0.05, 50, 0.7 if operation in ("exp", "expm1") else 0.4)

    def _phase(self, a: int) -> Floats:
        """In proportion to an input, up to half a turn in the median gap between rows."""
        if not self.reads[a]:
            return self.rng.uniform(-math.pi, math.pi, self.count)
        x = self.X[:, along := int(self.rng.choice(sorted(self.reads[a])))]
        gaps = np.diff(np.unique(x))
        usual = np.median(gaps) * (self.part if len(gaps) > len(x) / 2 else 1) if len(gaps) else 1
        seen = max(float(gaps.sum() / usual), 2) / 2
        if self.inside[a] and len(self.reads[a]) == 1:
            self.waves[a] = along, seen
        most = min(seen, MOST_TURNS)
        # The input is counted from zero, or from a parameter that lies among its values.
        reach = x[self.rows] - self.either(0.7, np.zeros(1), self.rng.choice(x, self.count))
        turns = self.either(0.5, self.sizes(0.1, most, 0), self.rng.uniform(0, most, self.count))
        return np.asarray(2 * math.pi * turns * reach / (np.ptp(x) or 1))


def _apply(operation: str, argument: Floats) -> Floats:
    program = kernels.Program([("input", 0, 0, 0), (operation, 0, 0, 0)], 1, 0)
    values: Floats = kernels.Squares(kernels.Rows(program, argument[:, None]), (), (), ()).predict()
    return values.ravel()
