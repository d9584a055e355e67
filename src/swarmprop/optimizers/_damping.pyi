from swarmprop._types import Floats

def damped_step(
    x: Floats,
    gradient: Floats,
    hessian: Floats,
    scales: Floats,
    damping: float,
    lower: Floats,
    upper: Floats,
) -> tuple[Floats, float]: ...
