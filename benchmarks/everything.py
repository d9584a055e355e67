"""Times each feature through each interface beside its fastest peer, and lists the worst first.

    python benchmarks/everything.py [--seed N] [GROUP ...]

Sizes and data are drawn from the seed. Each group has a process of its own, on one core.
"""

import argparse
import json
import os
import subprocess
import sys
from importlib import import_module
from statistics import geometric_mean

from racing import describe_machine, heading, row, use_cores


def build(simd, isa):
    """JAX is held to the same instructions."""
    return "networks", {"SWARMPROP_SIMD": simd, "XLA_FLAGS": f"--xla_cpu_max_isa={isa}"}


GROUPS = {
    "networks": ("networks", {}),
    "avx2": build("avx2", "AVX2"),
    "baseline": build("baseline", "SSE4_2"),
    **{name: (name, {}) for name in ("backprop", "estimators", "functions", "commands")},
}
REPORTS = ("scaling", "peak")  # which have no peer


def run_here(group, seed):
    use_cores(1)
    import numpy as np

    module = import_module(f"races.{GROUPS[group][0] if group in GROUPS else group}")
    for result in module.run(np.random.default_rng(seed)):
        print(json.dumps(result), flush=True)


def run_apart(group, seed):
    command = [sys.executable, __file__, group, "--seed", str(seed), "--here"]
    env = os.environ | (GROUPS[group][1] if group in GROUPS else {})
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as process:
        yield from map(json.loads, process.stdout)
    if process.returncode:
        sys.exit(f"{group} failed")


def duration(seconds):
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6), ("ns", 1e-9)):
        if seconds >= size or unit == "ns":
            return f"{seconds / size:.3g} {unit}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", help=", ".join([*GROUPS, *REPORTS]))
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--here", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.here:
        return run_here(options.groups[0], options.seed)
    describe_machine()
    from swarmprop._core import supported

    ratios = []
    for group in options.groups or [*GROUPS, *REPORTS]:
        if group in REPORTS:
            results = run_apart(group, options.seed)
            heading(group, *next(results))
            for cells in results:
                row(*cells)
        elif GROUPS[group][1].get("SWARMPROP_SIMD", "baseline") in supported():
            heading(group, "work", "ours", "fastest peer", "its time", "gain")
            first = len(ratios)
            for work, times in run_apart(group, options.seed):
                ours, peer = times.pop("ours"), min(times, key=times.get)
                ratios.append((times[peer] / ours, group, work))
                row(work, duration(ours), peer, duration(times[peer]), f"{ratios[-1][0]:.2f}x")
            mean = geometric_mean(ratio for ratio, _, _ in ratios[first:])
            row("geometric mean", "", "", "", f"{mean:.2f}x")
    heading("The worst", "gain", "group", "work")
    for ratio, group, work in sorted(ratios)[:10]:
        row(f"{ratio:.2f}x", group, work)


if __name__ == "__main__":
    main()
