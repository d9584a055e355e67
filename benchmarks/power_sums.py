"""Multiplies out a peer's formula, to see whether it is a sum of power laws."""

from collections import defaultdict
from itertools import product

import numpy as np

NEGLIGIBLE = 0.01  # a term this small beside the largest is forgiven


def read_power_sum(text, X):
    """The (terms, inputs) exponents, without any constant term; or None for another form."""

    class Sum:
        def __init__(self, terms):
            merged = defaultdict(float)
            for powers, coefficient in terms:
                merged[tuple(powers)] += coefficient
            self.terms = [(np.array(powers), c) for powers, c in merged.items()]

        def main_terms(self):
            sizes = [np.linalg.norm(c * (np.abs(X) ** p).prod(axis=1)) for p, c in self.terms]
            return [
                t for t, s in zip(self.terms, sizes, strict=True) if s > NEGLIGIBLE * max(sizes)
            ]

        def __add__(self, other):
            return Sum(self.terms + lift(other).terms)

        def __mul__(self, other):
            return Sum((p + q, c * d) for (p, c), (q, d) in product(self.terms, lift(other).terms))

        def __pow__(self, power):
            if power == 2:
                return self * self
            ((powers, coefficient),) = self.main_terms()
            return Sum([(powers * power, np.float64(coefficient) ** power)])

        def __truediv__(self, other):
            return self * lift(other) ** -1

        def __rtruediv__(self, other):
            return self**-1 * other

        __radd__, __rmul__ = __add__, __mul__

    def lift(value):
        return value if isinstance(value, Sum) else Sum([(np.zeros(X.shape[1]), value)])

    names = {f"X{i + 1}": Sum([(unit, 1.0)]) for i, unit in enumerate(np.eye(X.shape[1]))}
    try:
        with np.errstate(all="ignore"):
            whole = lift(eval(text.replace("^", "**"), {"sqrt": lambda s: lift(s) ** 0.5}, names))
            return np.array([powers for powers, _ in whole.main_terms() if powers.any()])
    except (ValueError, ZeroDivisionError):
        return None
