"""From a skeleton on scaled rows to a formula in the data's units, with each number's interval."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from swarmprop._core import laws as kernels
from swarmprop._types import Floats
from swarmprop.formulas.fitted import covariance_root
from swarmprop.formulas.formula import STEP, Factor, Interval, Sum, Term
from swarmprop.formulas.search.family import Family
from swarmprop.formulas.search.skeletons import (
    FIRST_NODE,
    Power,
    Product,
    choose_leads,
    products_of,
    rewritten,
    without_fractions,
)
from swarmprop.statistics.noise import TAILS

ROUNDING = 0.05  # of a number's standard error, were all the others known
MOST_LOG = 600.0  # of any partial product, so that none leaves the range of a float
LARGEST = 1e300
COEFFICIENT = -1  # in the place of a feature


class Estimates(NamedTuple):
    """A fit of some products' free numbers, whose ``places`` are (product, feature) pairs.

    Attributes:
        roots: Each, times its transpose, is a covariance: the usual one, and the sandwich.
        reach: The standard errors that a 95% interval spans each way.
        slack: How far each number may be rounded.
    """

    products: list[Product]
    places: dict[tuple[int, int], int]
    roots: tuple[Floats, Floats]
    reach: float
    slack: Floats

    def spread(self, gradient: Floats) -> tuple[float, float]:
        """The usual standard error, and how far the wider of the two intervals reaches."""
        usual, sandwich = (
            min(LARGEST, math.hypot(*(gradient @ root).tolist())) for root in self.roots
        )
        return usual, self.reach * max(usual, sandwich)


def estimate(table: kernels.Table, law: kernels.Skeleton, products: list[Product]) -> Estimates:
    from scipy.special import stdtrit

    numbers = kernels.Numbers(table, table.refit(rewritten(law, products)))
    jacobian, residuals, variance, freedom, rounding = numbers.linearise()
    triangle = _triangle(np.column_stack([jacobian, residuals]))
    root, unresolved, _ = covariance_root(np.nan_to_num(triangle))
    basis = jacobian @ root
    # Repeats have been merged, so the sandwich treats each setting as a cluster.
    pulls = basis * (residuals / np.clip(1 - (basis**2).sum(axis=1), 0.05, 1))[:, None]
    spread = (TAILS + 3) / (TAILS + 1) if law.heavy else 1.0  # the weights move with the residuals
    sandwich = spread * root @ _triangle(pulls).T
    usual = np.column_stack([root * math.sqrt(spread * variance), np.array(unresolved) * 1e100])
    noise = max(ROUNDING * math.sqrt(variance), 3 * math.sqrt(rounding))
    return Estimates(
        products_of(numbers.law(numbers.values)),
        {place: k for k, place in enumerate(numbers.places)},
        (usual, sandwich),
        float(stdtrit(max(freedom, 1), 0.975)),
        noise / np.linalg.norm(jacobian, axis=0).clip(1e-300),
    )


def _triangle(columns: Floats) -> Floats:
    """Square, even for fewer rows than columns."""
    triangle = np.zeros((columns.shape[1],) * 2)
    triangle[: len(columns)] = np.linalg.qr(columns, mode="r")
    return triangle


def shortest(value: float, slack: float) -> float:
    """The number with fewest digits that is so near."""
    for digits in range(16):
        if abs((short := float(f"{value:.{digits}e}")) - value) <= slack:
            return short
    return value


def write(table: kernels.Table, law: kernels.Skeleton, family: Family) -> Sum:
    """With short numbers, unless they would bring a pole or a negative root into the ranges."""
    writer = _Writer(table, law, family, rounds=True)
    whole = writer.sum()
    if law.exact or table.is_regular(rewritten(law, writer.written)):
        return whole
    return _Writer(table, law, family, rounds=False).sum()


class _Writer:
    """Three fits lie behind a formula.

    One frees every exponent, and gives the estimates. One holds the snapped exponents, and says
    how far numbers may be rounded. The last, with every exponent rounded, gives the coefficients.
    """

    def __init__(
        self, table: kernels.Table, law: kernels.Skeleton, family: Family, rounds: bool
    ) -> None:
        self.family, self.nodes, self.rounds = family, law.nodes, rounds
        products = without_fractions(law, products_of(law))
        self.leads = choose_leads(law, products)
        anchors = self.leads | set(law.anchors)
        loose = [p._replace(fixed=t in anchors) for t, p in enumerate(products)]
        self.held = self.freed = estimate(table, law, loose)
        freed = [self._freed(p, loose) for p in loose]
        if freed != loose:
            self.freed = estimate(table, law, freed)
        self.final = [self._rounded(t, p) for t, p in enumerate(products)] if rounds else products
        if self.final != products:
            self.final = products_of(table.refit(rewritten(law, self.final)))
        self.written = list(self.final)  # whose coefficients are rounded as they are written
        logs = np.log(family.scale)
        sizes = [
            sum(abs(p.exponent * logs[p.feature]) for p in product.powers if p.feature < FIRST_NODE)
            for product in products
        ]
        # Where powers of the inputs could leave the range of a float, each is written over a unit.
        vast = sum(sorted(sizes)[-len(self.nodes) :]) + abs(math.log(family.unit)) > MOST_LOG
        self.scales = [float(f"1e{round(log / math.log(10)) * vast}") for log in logs]
        self.logs = np.log(family.scale / self.scales)
        # And where an exponential could, its argument keeps a constant.
        # That is a whole number, since SymPy would split a float off.
        self.shifts = [
            -float(round(centre)) if function == "exp" and abs(centre) > MOST_LOG / 6 else 0.0
            for function, centre, _ in self.nodes
        ]

    def _freed(self, product: Product, products: list[Product]) -> Product:
        """Some exponents are 1 only because of the way that the law is written."""

        def is_estimated(power: Power) -> bool:
            if power.feature < FIRST_NODE:
                lone = sum(p.node == product.node for p in products) == 1
                if lone and self.nodes[product.node][0] == "log" and power == _unit_power(product):
                    return False
                return not self.family.flags[power.feature] and bool(power.exponent)
            function, _, negative = self.nodes[power.feature - FIRST_NODE]
            return not negative and (function != "exp" or power.exponent != 1)

        powers = (p._replace(free=p.free or is_estimated(p)) for p in product.powers)
        return product._replace(powers=tuple(powers))

    def _rounded(self, t: int, product: Product) -> Product:
        def rounded(power: Power) -> Power:
            if not power.free:
                return power
            slack = float(self.held.slack[self.held.places[t, power.feature]])
            return power._replace(exponent=shortest(power.exponent, slack), free=False)

        return product._replace(powers=tuple(map(rounded, product.powers)))

    def sum(self, node: int = 0) -> Sum:
        own = [t for t, product in enumerate(self.final) if product.node == node]
        own.sort(key=self._rank)
        terms = [self._term(t) for t in own]
        constant = next((term for term in terms if not term.factors), None)
        if self.shifts[node]:
            constant = Term(self.shifts[node], ())
        return Sum(constant, tuple(term for term in terms if term.factors))

    def _rank(self, t: int) -> tuple[object, ...]:
        """Terms stand in the order of their inputs, with higher powers first."""
        return tuple((p.feature, -p.exponent) for p in self.final[t].powers)

    def _log_size(
        self, t: int, products: list[Product], places: dict[tuple[int, int], int]
    ) -> Floats:
        """The logarithm of a coefficient in the data's units, and then its slope in each number."""
        product, total = products[t], np.zeros(1 + len(places))
        total[0] = math.log(abs(product.coefficient) or 1e-300)
        if (k := places.get((t, COEFFICIENT))) is not None:
            total[1 + k] = 1 / (product.coefficient or 1e-300)
        for feature, exponent, _, _ in product.powers:
            if feature < FIRST_NODE:
                base = np.append(-self.logs[feature], np.zeros(len(places)))
            else:
                j = feature - FIRST_NODE
                base = self._log_lead(j, products, places)
                base[0] -= self.nodes[j][1] + self.shifts[j]
            total += exponent * base
            if (k := places.get((t, feature))) is not None:
                total[1 + k] += base[0]
        return total

    def _log_lead(
        self, node: int, products: list[Product], places: dict[tuple[int, int], int]
    ) -> Floats:
        for t in self.leads:
            if products[t].node == node:
                return self._log_size(t, products, places)
        return np.append(0.0 if node else -math.log(self.family.unit), np.zeros(len(places)))

    def _coefficient(
        self, t: int, products: list[Product], places: dict[tuple[int, int], int]
    ) -> tuple[float, Floats]:
        """Its value, and the slopes of its logarithm."""
        log = self._log_size(t, products, places) - self._log_lead(
            products[t].node, products, places
        )
        return math.copysign(float(np.exp(log[0])), products[t].coefficient), log[1:]

    def _term(self, t: int) -> Term:
        product, held = self.final[t], self.held
        factors = tuple(self._factor(t, power) for power in product.powers)
        value = self._coefficient(t, self.final, {})[0]
        if (k := held.places.get((t, COEFFICIENT))) is None:
            return Term(shortest(value, 1e-12 * abs(value)), factors)
        share = min(float(held.slack[k]) / (abs(held.products[t].coefficient) or 1e-300), 0.01)
        short = shortest(value, share * abs(value) * self.rounds)
        self.written[t] = product._replace(coefficient=product.coefficient * short / (value or 1))
        return Term(short, factors, *self._estimate(t, self.freed), self._estimate(t, held)[1])

    def _estimate(self, t: int, fit: Estimates) -> tuple[float, Interval]:
        estimate, slopes = self._coefficient(t, fit.products, fit.places)
        reach = fit.spread(slopes)[1]
        ends = np.array([1 - reach, 1 + reach])
        # An exponent's error makes that of a coefficient in other units a matter of magnitude.
        if any(power.free for power in fit.products[t].powers):
            ends = np.exp([-reach, reach])
        return float(np.nan_to_num(estimate)), _interval(estimate * ends)

    def _factor(self, t: int, power: Power) -> Factor:
        feature, exponent, odd, _ = power
        error, estimate, interval, freed = 0.0, exponent, None, self.freed
        if (k := freed.places.get((t, feature))) is not None:
            estimate = next(p.exponent for p in freed.products[t].powers if p.feature == feature)
            error, reach = freed.spread(np.eye(len(freed.places))[k])
            interval = _interval(estimate + reach * np.array([-1, 1]))
        if feature >= FIRST_NODE:
            function, _, signed = self.nodes[feature - FIRST_NODE]
            inner = self.sum(feature - FIRST_NODE)
            return Factor(
                None, exponent, error, odd, estimate, interval, signed, 1.0, function, inner
            )
        family = self.family
        if not exponent and family.zeroed[feature]:
            exponent = STEP
        signed, column = bool(family.low[feature] < 0), family.columns[feature]
        return Factor(
            column, exponent, error, odd, estimate, interval, signed, self.scales[feature]
        )


def _unit_power(product: Product) -> Power | None:
    return next((p for p in product.powers if p.exponent == 1 and not p.free), None)


def _interval(ends: Floats) -> Interval:
    low, high = np.sort(np.nan_to_num(ends).clip(-LARGEST, LARGEST)).tolist()
    return low, high
