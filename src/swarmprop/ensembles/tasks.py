"""One network on one table: its training problems, and the automatic schemes for them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from swarmprop._types import Floats
from swarmprop.engine.defaults import MOST_LM_WEIGHTS
from swarmprop.ensembles.trainer import Trainer
from swarmprop.problems.network import Network
from swarmprop.problems.training import MAX_SOLVED, Training
from swarmprop.statistics.readings import Sample

# A call of a refining optimizer gets about this many multiply-adds, within these iterations.
WORK = 2e8
LEAST_ITERATIONS, THOROUGH_ITERATIONS, MOST_ITERATIONS = 12, 20, 150
SHORT, MOST_STARTS = 20, 4  # the iterations and the number of an exploration's first descents
OVERHEAD = 3e5  # an iteration's fixed cost, in the same unit
VERY_MANY_ROWS = 200_000  # past this, most of the way is first made on a part of them
MANY_ROWS = 20_000  # past this, fewer iterations are enough to settle on all rows


@dataclass(frozen=True, eq=False)
class Task:
    """``decay`` is the penalty on each squared weight against the summed loss, not the mean.

    That way a decay that suits some of the rows also suits all of them.
    """

    network: Network
    trainer: Trainer
    connected: np.ndarray | None = None  # (units, inputs): the first layer's live connections
    thorough: bool = False  # whether the table is short enough for longer descents

    @property
    def regresses(self) -> bool:
        return self.network.output == "linear"

    @property
    def has_curvature(self) -> bool:
        """Whether Levenberg-Marquardt and the evidence rule are possible and affordable."""
        small = self.network.n_weights <= MOST_LM_WEIGHTS
        return self.regresses and small and self.network.activation != "step"

    @cached_property
    def limits(self) -> tuple[Floats | None, Floats]:
        """The bounds, and the box where searches start."""
        network = self.network
        reach, start = np.full(network.n_weights, np.inf), np.ones(network.n_weights)
        first = network.layers(reach)[0]
        for layer in network.layers(start):
            layer[:, :-1] = np.sqrt(3 / (layer.shape[1] - 1))  # so that sums have variance 1
        if network.unit == "product":
            first[:, :-1] = self.trainer.settings.max_exponent
        if self.connected is not None:
            first[:, :-1][~self.connected] = 0
        bounds = np.column_stack([-reach, reach]) if np.isfinite(reach).any() else None
        return bounds, np.column_stack([-start, start])

    @property
    def first_strength(self) -> float:
        """Of the decay, before anything is known of the noise."""
        return 0.1 if self.regresses else 1.0

    def uniform_decay(self, decay: float) -> Floats:
        """The same on every weight, but almost none on the output biases."""
        decays = np.full(self.network.n_weights, decay, dtype=float)
        self.network.layers(decays)[-1][:, -1] *= 1e-6
        return decays

    def problem(self, rows: Sample, decay: Floats, *, whole: bool = False) -> Training:
        bounds, init = self.limits
        solvable = self.regresses and sum(self.network.sizes[-2:]) <= MAX_SOLVED
        # Solving costs the square of the units, which pays only with Levenberg-Marquardt or swarms.
        worthwhile = self.has_curvature or self.network.activation == "step"
        return Training(
            self.network,
            rows.X,
            rows.y,
            loss="mse" if self.regresses else "cross_entropy",
            sample_weight=rows.weight,
            penalty=decay / len(rows),
            bounds=bounds,
            init=init,
            threads=self.trainer.threads,
            solve_output=solvable and worthwhile and self.trainer.solves_output and not whole,
        )

    def explore(self, rows: Sample, decay: Floats) -> Floats:
        """A swarm, then descents from its best points: more of them where they are cheap."""
        scheme = self._descent(rows)
        if self.network.activation != "step":
            starts = self.starts(rows)
            short = self._descent(rows, SHORT)
            several = f"refine({short}, best={starts})+" if starts > 1 else ""
            scheme = f"pso(size=20, topology=ring, max_iter=10)+{several}{scheme}"
        return np.asarray(self.trainer.explore(self.problem(rows, decay), scheme).x)

    def refine(self, rows: Sample, decay: Floats, weights: Floats, effort: float = 1) -> Floats:
        iterations = round(effort * self._iterations(rows) * min(1, MANY_ROWS / len(rows)))
        iterations = max(iterations, 1 if len(rows) > VERY_MANY_ROWS else 3)
        found = self.trainer.refine(
            self.problem(rows, decay), self._descent(rows, iterations), weights
        )
        return np.asarray(found.x)

    def starts(self, rows: Sample) -> int:
        """How many short descents an exploration can afford."""
        return int(np.clip(WORK / SHORT / self._cost(rows), 1, MOST_STARTS))

    def _cost(self, rows: Sample) -> float:
        size = self.network.n_weights
        return OVERHEAD + size * size * (len(rows) * self.network.sizes[-1] / 2 + size / 3)

    def _iterations(self, rows: Sample) -> int:
        least = THOROUGH_ITERATIONS if self.thorough and self.has_curvature else LEAST_ITERATIONS
        return int(np.clip(WORK / self._cost(rows), least, MOST_ITERATIONS))

    def _descent(self, rows: Sample, iterations: int | None = None) -> str:
        iterations = iterations or self._iterations(rows)
        if self.network.activation == "step":
            return f"pso(topology=von_neumann, max_iter={3 * iterations})"
        if self.has_curvature:
            return f"lm(tolerance=1e-4, max_iter={iterations})"
        return f"lbfgs(tolerance=1e-4, max_iter={3 * iterations})"

    def predict(self, weights: Floats, rows: Sample) -> Floats:
        return self.network.predict(weights, rows.X, threads=self.trainer.threads)

    def row_losses(self, predictions: Floats, y: Floats) -> Floats:
        with np.errstate(all="ignore"):
            if self.regresses:
                losses = ((predictions - y) ** 2).mean(axis=1)
            else:
                p = np.clip(predictions, 1e-12, 1 - 1e-12)
                rest = (1 - y) * np.log1p(-p) if self.network.output == "sigmoid" else 0
                losses = -(y * np.log(p) + rest).sum(axis=1)
        return np.where(np.isnan(losses), np.inf, losses)

    def loss(self, weights: Floats, rows: Sample) -> float:
        return rows.mean(self.row_losses(self.predict(weights, rows), rows.y))
