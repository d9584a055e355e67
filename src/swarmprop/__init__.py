"""Train small neural networks, and minimise functions, with swarms, gradients and hybrids."""

from importlib import import_module
from typing import TYPE_CHECKING

from swarmprop import checks, primitives
from swarmprop._core import SIMD
from swarmprop.blas import one_blas_thread
from swarmprop.engine._gate import Diverged
from swarmprop.engine.ask_tell import AskTell
from swarmprop.engine.minimize import minimize
from swarmprop.engine.objective import Objective
from swarmprop.engine.optimizer import Optimizer
from swarmprop.engine.population import Population
from swarmprop.engine.result import Result, Stage, Step
from swarmprop.engine.runner import run_stage
from swarmprop.engine.schemes import parse_scheme
from swarmprop.engine.scipy_method import scipy_method
from swarmprop.functions.kinds import Curve, Landscape, get_function
from swarmprop.problems.least_squares import LeastSquares
from swarmprop.problems.network import Network
from swarmprop.problems.problem import Problem
from swarmprop.problems.space import Choice, Integer, Real
from swarmprop.problems.training import Training
from swarmprop.registry import PluginWarning, hookimpl

if TYPE_CHECKING:
    from swarmprop.estimators.classifier import SwarmClassifier
    from swarmprop.estimators.formula_regressor import FormulaRegressor
    from swarmprop.estimators.loading import load
    from swarmprop.estimators.regressor import SwarmRegressor
    from swarmprop.studies.results import Study
    from swarmprop.studies.study import load_study, run_study

__version__ = "0.1.0"

__all__ = [
    "SIMD",
    "AskTell",
    "Choice",
    "Curve",
    "Diverged",
    "FormulaRegressor",
    "Integer",
    "Landscape",
    "LeastSquares",
    "Network",
    "Objective",
    "Optimizer",
    "PluginWarning",
    "Population",
    "Problem",
    "Real",
    "Result",
    "Stage",
    "Step",
    "Study",
    "SwarmClassifier",
    "SwarmRegressor",
    "Training",
    "checks",
    "get_function",
    "hookimpl",
    "load",
    "load_study",
    "minimize",
    "one_blas_thread",
    "parse_scheme",
    "primitives",
    "run_stage",
    "run_study",
    "scipy_method",
]

_ON_FIRST_USE = {
    "FormulaRegressor": "estimators.formula_regressor",
    "Study": "studies.results",
    "SwarmClassifier": "estimators.classifier",
    "SwarmRegressor": "estimators.regressor",
    "load": "estimators.loading",
    "load_study": "studies.study",
    "run_study": "studies.study",
}


def __getattr__(name: str) -> object:
    """These bring scikit-learn or SciPy with them, which take a second to import."""
    if name not in _ON_FIRST_USE:
        raise AttributeError(f"module 'swarmprop' has no attribute {name!r}")
    return getattr(import_module(f"swarmprop.{_ON_FIRST_USE[name]}"), name)
