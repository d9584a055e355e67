"""Fits the exponents of a law, with its coefficients solved."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from swarmprop._types import Floats
from swarmprop.ensembles.trainer import Trainer
from swarmprop.formulas.search.domain import Domain
from swarmprop.formulas.search.law import LIKELY_EXPONENT, Law, Rows
from swarmprop.problems.network import Network
from swarmprop.problems.training import Training

EXPLORE = (
    "pso(size=20, topology=ring, max_iter=10)"
    "+refine(lm(tolerance=1e-3, max_iter=12), best=4)+lm(tolerance=1e-4, max_iter=60)"
)
POLISH = "lm(tolerance=1e-6, max_iter=40)"
SEEDS = 120
LIKELY = 3.0  # a coefficient's prior deviation. The scaled target has a mean square of 1
NO_INTERCEPT = 1e150  # as a penalty


@dataclass(frozen=True, eq=False)
class Fitter:
    rows: Rows
    domain: Domain
    trainer: Trainer

    def constant(self) -> Law:
        rows, none = self.rows, np.empty((0, len(self.domain.lower)))
        return Law(rows, none, none > 0, np.empty(0), rows.sample.mean(rows.y))

    def explore(self, kept: Floats, new: int, floor: float, ridge: float) -> Law:
        """Search for ``new`` terms beside some that are ``kept``, whose exponents may move too."""
        inputs, (old, features) = self.domain.inputs, kept.shape
        lower, upper = (
            np.tile(self.domain.lower, (old + new, 1)),
            np.tile(self.domain.upper, (old + new, 1)),
        )
        lower[:old, inputs:] = upper[:old, inputs:] = kept[:, inputs:]
        centre = np.vstack([kept, np.zeros((new, features))])
        reach = np.repeat([0.05, 2.0], [old, new])[:, None]
        # No prediction is to be trusted yet, so the weights come from the targets.
        weights = self.rows.noise.weights(self.rows.y, floor)
        problem = self._problem(weights, lower, upper, ridge, init=(centre - reach, centre + reach))

        seeds = np.zeros((SEEDS, old + new, features + 1))
        seeds[:, :old, :-1], seeds[:, old:, :-1] = kept, self._likely_terms((SEEDS, new))
        x0 = np.zeros((SEEDS, problem.network.n_weights))
        x0[:, : seeds[0].size] = seeds.reshape(SEEDS, -1)
        exponents = problem.network.layers(self.trainer.explore(problem, EXPLORE, x0).x)[0][:, :-1]
        exponents[:, inputs:] = exponents[:, inputs:].round()
        return self.polish(exponents, self.movable(exponents), True, weights, ridge)

    def _likely_terms(self, shape: tuple[int, int]) -> Floats:
        """Real laws have few factors and small exponents."""
        rng, domain = self.trainer.rng, self.domain
        inputs, size = domain.inputs, (*shape, len(domain.lower))
        terms = np.round(rng.normal(0.3, 1.6, size) * 2) / 2
        terms *= rng.random(size) < rng.uniform(0.5, min(inputs, 5) + 1, (*shape, 1)) / inputs
        # A sign mostly goes with an odd power.
        odd = terms[..., domain.signed] % 2 == 1
        terms[..., inputs:] = np.where(
            rng.random(odd.shape) < 0.3, rng.random(odd.shape) < 0.5, odd
        )
        terms = np.where((terms < 0) & (domain.lower == 0), -terms, terms)
        return np.clip(terms, domain.lower, domain.upper)

    def movable(self, exponents: Floats) -> NDArray[np.bool_]:
        """All exponents of magnitudes, less those that would jump: 0 ** v is 1 only at v = 0."""
        inputs, free = self.domain.inputs, np.zeros(exponents.shape, dtype=bool)
        free[:, :inputs] = (self.domain.upper > 0)[:inputs] & ~(
            self.rows.has_zero & (exponents[:, :inputs] == 0)
        )
        return free

    def refit(self, like: Law, exponents: Floats, free: NDArray[np.bool_], intercept: bool) -> Law:
        """Polish a variation of a law, starting from that law's weights."""
        return self.polish(exponents, free, intercept, like.weights, self.ridge(like))

    def ridge(self, law: Law) -> float:
        """A weak prior against cancelling and wild exponents. It vanishes with the noise."""
        return law.variance / LIKELY**2

    def polish(
        self,
        exponents: Floats,
        free: NDArray[np.bool_],
        intercept: bool,
        weights: Floats,
        ridge: float,
    ) -> Law:
        """Alternate Levenberg-Marquardt with new weights, while that improves the score."""
        if not len(exponents):
            return self.constant()
        best = None
        for _ in range(6):
            lower = np.where(free, self.domain.lower, exponents)
            upper = np.where(free, self.domain.upper, exponents)
            problem = self._problem(weights, lower, upper, ridge, intercept=intercept)
            start = np.column_stack([exponents, np.zeros(len(exponents))]).ravel()
            hidden, (output,) = problem.network.layers(self.trainer.run(problem, POLISH, start).x)
            exponents = hidden[:, :-1]
            law = Law(
                self.rows, exponents, free, output[:-1], float(output[-1]) if intercept else None
            )
            if best is not None and law.score > best.score - 1:
                return min(law, best, key=lambda law: law.score)
            best = law
            settled = (
                np.allclose(law.weights, weights, rtol=0.1, atol=0) and self.ridge(law) > ridge / 4
            )
            if settled or law.score == np.inf:
                break
            weights, ridge = law.weights, self.ridge(law)
        assert best is not None
        return best

    def _problem(
        self,
        weights: Floats,
        lower: Floats,
        upper: Floats,
        ridge: float,
        *,
        intercept: bool = True,
        init: tuple[Floats, Floats] | None = None,
    ) -> Training:
        terms, features = lower.shape
        network = Network([features, terms, 1], "product")
        solved = init is None or self.trainer.solves_output

        def box(low: Floats, high: Floats, output: float) -> Floats:
            pairs = np.zeros((network.n_weights, 2))  # the distortions stay at zero
            hidden = pairs[: -terms - 1].reshape(terms, features + 1, 2)
            hidden[:, :-1, 0], hidden[:, :-1, 1], pairs[-terms - 1 :] = low, high, (-output, output)
            return pairs

        penalty = np.zeros(network.n_weights)
        penalty[-terms - 1 :] = ridge / weights.sum()
        hidden = network.layers(penalty)[0][:, : self.domain.inputs]
        hidden[:] = penalty[-1] * (LIKELY / LIKELY_EXPONENT) ** 2
        penalty[-1] = 0 if intercept else NO_INTERCEPT
        return Training(
            network,
            self.rows.X,
            self.rows.y,
            sample_weight=weights,
            penalty=penalty,
            bounds=box(lower, upper, np.inf),
            init=box(*(init or (lower - 1, upper + 1)), 1.0),
            threads=self.trainer.threads,
            solve_output=solved,
        )
