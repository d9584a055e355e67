"""Timing and reporting that the benchmarks share."""

import math
import os
import platform
import time
from pathlib import Path


def use_cores(count):
    """Confine this process to some cores. Call it before a peer starts its threads."""
    os.environ.pop("OPENBLAS_CORETYPE", None)
    os.environ.pop("OPENBLAS_L2_SIZE", None)
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-count:])


def race(contenders, rounds=7, seconds=0.05):
    """Each contender's best time per call. They take turns, so all meet the same noise."""
    calls = {}
    for name, call in contenders.items():
        call()  # compile, and warm the caches
        calls[name] = max(1, round(seconds / _time(call, 1)))
    best = dict.fromkeys(contenders, math.inf)
    for _ in range(rounds):
        for name, call in contenders.items():
            best[name] = min(best[name], _time(call, calls[name]))
    return best


def _time(call, calls):
    start = time.perf_counter()
    for _ in range(calls):
        call()
    return (time.perf_counter() - start) / calls


def heading(title, *columns):
    """Start a Markdown table."""
    print(f"\n{title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells):
    shown = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(shown), "|", flush=True)


def describe_machine():
    import swarmprop as sp

    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(": ")[2] for line in lines if line.startswith("model name")]
    print(f"{names[0] if names else platform.processor()}, swarmprop's {sp.SIMD} build")
