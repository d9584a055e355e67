"""What commands print about a run."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Annotated, Any

from typer import Option

from swarmprop import Stage

AsJson = Annotated[bool, Option("--json", help="Report as one JSON object.")]


def summarise_stages(stages: Iterable[Stage]) -> list[dict[str, Any]]:
    """One entry per optimizer, with its last status, however many times it ran."""
    groups: dict[str, list[Stage]] = {}
    for stage in stages:
        groups.setdefault(stage.name, []).append(stage)
    return [
        {
            "name": name,
            "runs": len(runs),
            "status": runs[-1].status,
            "fun": min(run.fun for run in runs),
            **{
                count: sum(getattr(run, count) for run in runs) for count in ("nit", "nfev", "time")
            },
        }
        for name, runs in groups.items()
    ]


def describe_stages(summaries: list[dict[str, Any]]) -> list[str]:
    return [
        "  {name:10} best {fun:.4g}, {nit:,} iterations, {nfev:,} evaluations, {time:.2f} s".format(
            **s
        )
        + (f" in {s['runs']} runs" if s["runs"] > 1 else f" ({s['status']})")
        for s in summaries
    ]


def print_json(report: dict[str, Any]) -> None:
    """Strict JSON, in which a non-finite number is null."""
    print(json.dumps(json.loads(json.dumps(report), parse_constant=lambda _: None)))
