from swarmprop import Objective
from swarmprop._types import Floats

def line_search(
    objective: Objective, x: Floats, value: float, gradient: Floats, direction: Floats
) -> tuple[Floats, float]: ...
def next_samples(at: Floats, values: Floats, explores: bool, pulls_in: bool) -> Floats: ...
