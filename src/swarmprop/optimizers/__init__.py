"""The built-in optimizers. They register, and work, as any other plugin does."""

from swarmprop.engine.optimizer import Optimizer
from swarmprop.optimizers.backprop import Backprop
from swarmprop.optimizers.pso import PSO
from swarmprop.registry import hookimpl

__all__ = ["PSO", "Backprop"]


@hookimpl
def swarmprop_optimizers() -> dict[str, type[Optimizer]]:
    return {"pso": PSO, "backprop": Backprop}
