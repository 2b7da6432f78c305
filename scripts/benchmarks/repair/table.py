"""The results, as Markdown."""

from collections.abc import Sequence
from statistics import mean, median

from repair.faults import KINDS
from repair.trial import Result

_HEADER = ("Faults", "Fixed", "False greens", "Attempts (mean)", "Seconds (median)", "Cost (USD)")


def summary(first: Sequence[Result], second: Sequence[Result], dropped: int) -> str:
    groups: dict[str, list[Result]] = {}
    for label, is_mechanical in (("**mechanical**", True), ("**logical**", False)):
        kinds = [name for name, kind in KINDS.items() if kind.is_mechanical == is_mechanical]
        groups |= {name: [result for result in first if result.fault.kind == name] for name in kinds}
        groups[label] = [result for result in first if result.fault.kind in kinds]
    rows = [_HEADER, ("---",) * len(_HEADER), *(_row(label, results) for label, results in groups.items() if results)]
    lines = [f"| {' | '.join(row)} |" for row in rows]
    lines += ["", f"{dropped} more faults were drawn and dropped, since the checks stayed green."]
    if second:
        unaided = sum(result.is_fixed and not result.agent_calls for result in second)
        lines.append(
            f"Second pass: {_share(unaided, len(second))} were fixed again with no agent call; "
            f"{_false_greens(second)} false greens."
        )
    return "\n".join(lines)


def progress_line(result: Result) -> str:
    fault = result.fault
    verdict = "fixed" if result.is_fixed else "FALSE GREEN" if result.is_green else "red"
    where = "committed" if fault.is_committed else "uncommitted"
    return f"{verdict} ({result.agent_calls} calls): {fault.kind} in {fault.package.name}, {where}: {fault.description}"


def _row(label: str, results: Sequence[Result]) -> tuple[str, ...]:
    return (
        label,
        _share(sum(result.is_fixed for result in results), len(results)),
        str(_false_greens(results)),
        f"{mean(result.attempts for result in results):.1f}",
        f"{median(result.seconds for result in results):.1f}",
        f"{sum(result.cost_usd for result in results):.2f}",
    )


def _share(part: int, whole: int) -> str:
    return f"{part} of {whole} ({part / whole:.0%})"


def _false_greens(results: Sequence[Result]) -> int:
    return sum(result.is_green and not result.is_fixed for result in results)
