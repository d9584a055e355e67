"""Test functions. They register as any other plugin's do."""

from swarmprop.functions.classic import CLASSIC
from swarmprop.functions.designs import DESIGNS
from swarmprop.functions.kinds import Curve, Landscape
from swarmprop.functions.thesis import THESIS
from swarmprop.registry import hookimpl


@hookimpl
def swarmprop_functions() -> dict[str, Curve | Landscape]:
    return {**THESIS, **CLASSIC, **DESIGNS}
