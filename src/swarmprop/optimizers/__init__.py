"""The built-in optimizers. They register, and work, as any other plugin does."""

from swarmprop import Optimizer, hookimpl
from swarmprop.optimizers.backprop import Backprop
from swarmprop.optimizers.bayes import Bayes
from swarmprop.optimizers.bfgs import BFGS
from swarmprop.optimizers.cmaes import CMAES
from swarmprop.optimizers.coordinate import Coordinate
from swarmprop.optimizers.cpso import CPSO
from swarmprop.optimizers.de import DE
from swarmprop.optimizers.ga import GA
from swarmprop.optimizers.hop import Hop
from swarmprop.optimizers.lbfgs import LBFGS
from swarmprop.optimizers.leapfrog import Leapfrog
from swarmprop.optimizers.lm import LM
from swarmprop.optimizers.portfolio import Portfolio
from swarmprop.optimizers.pso import PSO
from swarmprop.optimizers.refine import Refine
from swarmprop.optimizers.restart import Restart
from swarmprop.optimizers.sqp import SQP

__all__ = [
    "BFGS",
    "CMAES",
    "CPSO",
    "DE",
    "GA",
    "LBFGS",
    "LM",
    "PSO",
    "SQP",
    "Backprop",
    "Bayes",
    "Coordinate",
    "Hop",
    "Leapfrog",
    "Portfolio",
    "Refine",
    "Restart",
]


@hookimpl
def swarmprop_optimizers() -> dict[str, type[Optimizer]]:
    searches = [PSO, CPSO, GA, DE, CMAES, Bayes, Coordinate]
    descents = [Backprop, Leapfrog, LM, LBFGS, BFGS, SQP]
    kinds = [*searches, *descents, Restart, Refine, Hop, Portfolio]
    return {kind.__name__.lower(): kind for kind in kinds}
