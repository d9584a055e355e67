"""Train small neural networks, and minimise functions, with swarms, gradients and hybrids."""

from swarmprop import checks, primitives
from swarmprop._core import SIMD
from swarmprop.engine._gate import Diverged
from swarmprop.engine.minimize import minimize
from swarmprop.engine.objective import Objective
from swarmprop.engine.optimizer import Optimizer
from swarmprop.engine.population import Population
from swarmprop.engine.result import Result, Stage, Step
from swarmprop.engine.runner import run_stage
from swarmprop.engine.schemes import parse_scheme
from swarmprop.functions.kinds import Curve, Landscape, get_function
from swarmprop.problems.network import Network
from swarmprop.problems.problem import Problem
from swarmprop.problems.training import Training
from swarmprop.registry import hookimpl

__version__ = "0.1.0"

__all__ = [
    "SIMD",
    "Curve",
    "Diverged",
    "Landscape",
    "Network",
    "Objective",
    "Optimizer",
    "Population",
    "Problem",
    "Result",
    "Stage",
    "Step",
    "Training",
    "checks",
    "get_function",
    "hookimpl",
    "minimize",
    "parse_scheme",
    "primitives",
    "run_stage",
]
