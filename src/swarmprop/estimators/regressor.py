"""The scikit-learn regressor."""

from __future__ import annotations

from collections.abc import Collection
from copy import copy
from typing import Any, Literal, Self, overload

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_is_fitted

from swarmprop._types import Floats
from swarmprop.checks import check_integer, check_number
from swarmprop.engine.optimizer import Optimizer
from swarmprop.estimators.base import SwarmEstimator
from swarmprop.formulas.law import LawReport


class Regressor(RegressorMixin, SwarmEstimator):  # type: ignore[misc]
    """What predicts numbers, and says how sure it is."""

    @overload
    def predict(self, X: ArrayLike, return_std: Literal[False] = False) -> Floats: ...
    @overload
    def predict(self, X: ArrayLike, return_std: Literal[True]) -> tuple[Floats, Floats]: ...
    def predict(self, X: ArrayLike, return_std: bool = False) -> Floats | tuple[Floats, Floats]:
        """The mean of the target; with ``return_std``, also a new reading's standard deviation."""
        query = self._query(X)
        mean = query.predict()
        if not return_std:
            return self._shaped(mean)
        return self._shaped(mean), self._shaped(query.margins(mean, None)[..., 1])

    def predict_interval(self, X: ArrayLike, level: float = 0.9) -> Floats:
        """The range that holds a new reading with this probability, and misses equally each way.

        It is (rows, 2), or (rows, outputs, 2) if ``y`` had columns.
        """
        check_number("predict_interval", "level", level, "(0, 1)")
        query = self._query(X)
        mean = query.predict()
        return self._shaped(mean[..., None] + query.margins(mean, level))

    def latex(self) -> str:
        """A law or a fitted formula in LaTeX, with a line for each target."""
        from swarmprop.estimators.export.latex import equations

        return " \\\\\n".join(equations(self.to_saved()))

    def _shaped(self, outputs: Floats) -> Floats:
        return outputs[:, 0] if self._flat else outputs


class SwarmRegressor(Regressor):
    """A small network for a table, with scaling, size and regularisation looked after.

    Example::

        model = SwarmRegressor(unit="product", random_state=0).fit(X, y)
        print(model.formula())

    Args:
        unit: "sum" trains a few ordinary networks. "product" finds a law.
        hidden: The number of hidden units, or for a law the most. "auto" picks it,
            "prune" shrinks an oversized network, and "topology" searches units and connections.
        method: A scheme or an optimizer. "auto" is a swarm, then a descent that suits the size.
        activation: Of summation units.
        penalty: Summation units' weight decay on the scaled data, or "auto".
        members: How many summation networks to average, or "auto".
        error: Whether the noise is "absolute" or "relative", or with "auto" the likeliest blend.
        max_exponent: The bound on the size of product units' exponents.
        functions: Those that a law may use, of "power" (powers and ratios of sums), "exp", "log",
            "sin", "cos", "tanh" and "arcsin". "auto" is all, and () gives sums of power laws.
        effort: Multiplies the work of the search for a law.
        robust: Set gross errors aside, and name them in ``suspects_``.
        stack: Blend the networks with kriging and a linear model, as held-out rows suggest.
        max_hidden: The most units that a choice of size may use.
        topology_method: The population optimizer of a topology search.
        n_jobs: The most threads; None or -1 is one per processor. The model is the same.
        random_state: Makes the fit repeatable.
        progress: Show a progress bar on standard error.

    Attributes:
        hidden_: The number of hidden units.
        importances_: Each input column's share of the changes in the predictions.
        suspects_: The numbers of the training rows that were set aside as gross errors.
        method_: The scheme of the last search, with its limits filled in.
        stages_: Every stage that ran.
        model_: The network, its members' weights, and the scaling; or the laws.
    """

    def __init__(
        self,
        unit: str = "sum",
        hidden: int | str = "auto",
        method: str | Optimizer = "auto",
        *,
        activation: str = "tanh",
        penalty: float | str = "auto",
        members: int | str = "auto",
        error: str = "auto",
        max_exponent: float = 8.0,
        functions: str | Collection[str] = "auto",
        effort: float = 1.0,
        robust: bool = True,
        stack: bool = True,
        max_hidden: int | None = None,
        topology_method: str | Optimizer = "de",
        n_jobs: int | None = None,
        random_state: Any = None,
        progress: bool = False,
    ) -> None:
        self.unit, self.hidden, self.method = unit, hidden, method
        self.activation, self.penalty, self.members = activation, penalty, members
        self.error, self.max_exponent = error, max_exponent
        self.functions, self.effort = functions, effort
        self.robust, self.stack = robust, stack
        self.max_hidden, self.topology_method = max_hidden, topology_method
        self.n_jobs, self.random_state, self.progress = n_jobs, random_state, progress

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """``y`` is a vector, or (rows, outputs)."""
        names = list(getattr(y, "columns", [getattr(y, "name", None)]))
        rows, targets, weight = self._validate(X, y, sample_weight, y_numeric=True)
        columns = np.asarray(targets, dtype=np.float64).reshape(len(rows), -1)
        self._fit(rows, columns, weight, "linear")
        self._flat = targets.ndim == 1
        if len(names) != columns.shape[1] or not all(n and isinstance(n, str) for n in names):
            names = ["y"] if self._flat else [f"y{k}" for k in range(columns.shape[1])]
        self._targets = tuple(names)
        return self

    def _laws(self) -> tuple[LawReport, ...]:
        check_is_fitted(self)
        if not self._model.laws:
            raise ValueError("only product units give a formula; fit with unit='product'")
        return tuple(self._model.laws)

    def law(self, output: int | None = None) -> LawReport:
        """Estimates, intervals, input ranges and the short list of formulas, as data."""
        laws = self._laws()
        owner = f"a model of {len(laws)} outputs"
        check_integer(owner, "output", output, 0, len(laws) - 1, optional=len(laws) == 1)
        return laws[output or 0]

    def formula(
        self, terms: int | None = None, *, output: int | None = None, entry: int | None = None
    ) -> str | list[str]:
        """What ``predict`` computes, in Python syntax that SymPy reads.

        ``entry`` asks for another on the short list, and ``terms`` for the best there with that
        many terms. A model of several outputs gives a list, unless ``output`` picks one.
        """
        if output is None and (count := len(self._laws())) > 1:
            return [str(self.formula(terms, output=k, entry=entry)) for k in range(count)]
        return self.law(output).formula(terms, entry=entry).write(self._encoding().inputs)

    def choose(self, entry: int, *, output: int | None = None) -> Self:
        """A copy of this model that computes another entry of its short list, to use or to save."""
        check_integer("choose", "entry", entry, 0, len(self.law(output).formulas) - 1)
        chosen = copy(self)
        chosen._adopt(self._model.choose(output or 0, int(entry)), self.suspects_)
        return chosen

    def report(self) -> str:
        """The formula, and all that it takes to judge it, as text."""
        laws = self._laws()
        names, pairs = self._encoding().inputs, zip(self._targets, laws, strict=True)
        return "\n\n".join(f"{target} = {law.describe(names)}" for target, law in pairs)
