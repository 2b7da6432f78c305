"""The results as a Markdown table."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from speed.timing import Cost


@dataclass(frozen=True)
class Line:
    work: str
    measured: str = ""
    cpu: str = ""
    against: str = ""
    wall_ratio: float | None = None
    cpu_ratio: float | None = None
    target: str = ""
    met: bool | None = None


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.1f} ms"


def alone(work: str, cost: Cost) -> Line:
    return Line(work, duration(cost.wall), duration(cost.cpu))


def compared(work: str, cost: Cost, against: str, base: Cost, limit: float | Literal["ahead"] | None = None) -> Line:
    """Limits apply to wall time."""
    ratio = cost.wall / base.wall
    if limit is None:
        target, met = "", None
    elif limit == "ahead":
        target, met = "wall ratio < 1", ratio < 1
    else:
        target, met = f"wall ratio ≤ {limit:g}", ratio <= limit
    return Line(work, duration(cost.wall), duration(cost.cpu), against, ratio, cost.cpu / base.cpu, target, met)


def markdown(lines: Iterable[Line]) -> str:
    rows = [
        ["Work", "Wall, or value", "CPU", "Against", "Wall ratio", "CPU ratio", "Target", "Result"],
        ["---", "--:", "--:", "---", "--:", "--:", "---", "---"],
    ]
    for line in lines:
        ratios = ["" if ratio is None else f"{ratio:.2f}" for ratio in (line.wall_ratio, line.cpu_ratio)]
        result = {True: "met", False: "**missed**", None: ""}[line.met]
        rows.append([line.work, line.measured, line.cpu, line.against, *ratios, line.target, result])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
