"""``minimize`` as a method of ``scipy.optimize.minimize``."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from importlib import import_module
from typing import Any

from numpy.typing import ArrayLike

from swarmprop.engine.minimize import minimize
from swarmprop.engine.result import Step

RENAMED = {"maxiter": "max_iter", "maxfev": "max_evals", "maxfun": "max_evals", "disp": "progress"}


def scipy_method(
    fun: Callable[..., Any],
    x0: ArrayLike,
    args: tuple[Any, ...] = (),
    *,
    bounds: Any = None,
    constraints: Any = (),
    callback: Callable[..., object] | None = None,
    hess: object = None,
    hessp: object = None,
    tol: float | None = None,
    **options: Any,
) -> Any:
    """Pass it as SciPy's ``method``, with the arguments of ``minimize`` in ``options``.

    Example::

        scipy.optimize.minimize(f, x0, method=scipy_method, options={"method": "pso+lbfgs"})

    It returns SciPy's ``OptimizeResult``. ``hess``, ``hessp`` and ``tol`` are not used.
    """
    as_scipys: Any = import_module("scipy.optimize").OptimizeResult
    takes_result = callback and set(inspect.signature(callback).parameters) == {
        "intermediate_result"
    }

    def tell(step: Step) -> None:
        """As in SciPy, only ``StopIteration`` ends the run."""
        assert callback
        if takes_result:
            callback(intermediate_result=as_scipys(x=step.x, fun=step.fun))
        else:
            callback(step.x)

    options = {RENAMED.get(name, name): value for name, value in options.items()}
    options["constraints"] = constraints
    result = minimize(fun, bounds, x0=x0, args=args, callback=callback and tell, **options)
    return as_scipys(
        {name: result[name] for name in result}
        | {"status": int(not result.success), "reason": result.status, "maxcv": result.violation}
    )
