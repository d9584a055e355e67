"""The built-in optimizers. They register, and work, as any other plugin does."""

from swarmprop import Optimizer, hookimpl
from swarmprop.optimizers.backprop import Backprop
from swarmprop.optimizers.cpso import CPSO
from swarmprop.optimizers.de import DE
from swarmprop.optimizers.ga import GA
from swarmprop.optimizers.lbfgs import LBFGS
from swarmprop.optimizers.leapfrog import Leapfrog
from swarmprop.optimizers.lm import LM
from swarmprop.optimizers.pso import PSO
from swarmprop.optimizers.refine import Refine
from swarmprop.optimizers.restart import Restart

__all__ = ["CPSO", "DE", "GA", "LBFGS", "LM", "PSO", "Backprop", "Leapfrog", "Refine", "Restart"]


@hookimpl
def swarmprop_optimizers() -> dict[str, type[Optimizer]]:
    kinds = [PSO, CPSO, GA, DE, Backprop, Leapfrog, LM, LBFGS, Restart, Refine]
    return {kind.__name__.lower(): kind for kind in kinds}
