"""Asks every rule, and proposes the best combination of their repairs that has not been tried."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from arios.debugger.case import Case
from arios.debugger.repair import Confidence, Repair, as_steps
from arios.debugger.rules import (
    declared_fix,
    execute_bit,
    missing_file,
    misspelt_package,
    misspelt_python,
    misspelt_script,
    moved_python,
    moved_script,
    node_dependencies,
    python_dependencies,
    tool_fix,
)
from arios.process.supervisor import Supervisor
from arios.schema.config import NO_RULE
from arios.schema.protocol import AgentReply, AgentRequest

RULES: Sequence[Callable[[Case], Iterable[Repair]]] = (
    execute_bit.repairs,
    node_dependencies.repairs,
    python_dependencies.repairs,
    moved_python.repairs,
    moved_script.repairs,
    missing_file.repairs,
    misspelt_package.repairs,
    misspelt_python.repairs,
    misspelt_script.repairs,
    declared_fix.repairs,
    tool_fix.repairs,
)
# Together these keep a diagnosis short enough to come back whole in `previousAttempts`.
_MOST_REPAIRS = 20
_MOST_SUSPICIONS = 3
_LONGEST_SUMMARY = 300
_DOUBTS_SHOWN = 3
_REGRESSION = re.compile(r"passed before|now passes \d+ of")


def debug(request: AgentRequest, project: Path) -> AgentReply:
    if request.kind != "debug" or not request.checkpoint:
        return AgentReply(give_up="The built-in debugger only repairs red checkpoints; choose an agent with --agent.")
    with Supervisor() as supervisor:
        case = Case(request, request.checkpoint, project, supervisor)
        repairs = _compatible(repair for rule in RULES for repair in rule(case))
        follow_ups = list(tool_fix.follow_ups(case))
        for proposal in filter(None, _proposals(repairs, case, is_last=request.attempt >= request.max_attempts)):
            proposal = [*proposal, *follow_ups]
            lines = [_diagnosis_line(repair, case) for repair in proposal]
            if not _was_tried(set(lines), case) and (steps := as_steps(proposal, case.tree)):
                return AgentReply(diagnosis="\n".join(lines), steps=steps)
        reason = " ".join([NO_RULE, *case.doubts[:_DOUBTS_SHOWN]])
        return AgentReply(diagnosis=reason, give_up=reason)


def _compatible(repairs: Iterable[Repair]) -> list[Repair]:
    """Drop the repairs that clash with an earlier one or add nothing to it, since the earlier rule is believed."""
    kept: dict[str, Repair] = {}
    for repair in repairs:
        made = {edit for other in kept.values() for edit in other.edits}
        taken = made.difference(repair.edits)
        moved = {path for other in kept.values() for path in other.moves}
        clashes = any(edit.overlaps(other) for edit in repair.edits for other in taken)
        adds_nothing = bool(repair.edits) and not repair.moves and made.issuperset(repair.edits)
        if not clashes and not adds_nothing and not moved.intersection(repair.moves):
            kept.setdefault(repair.summary, repair)
    return list(kept.values())


def _proposals(repairs: Sequence[Repair], case: Case, is_last: bool) -> Iterator[list[Repair]]:
    """Yield the combinations to try. All at once comes first, since fixing only one fault may count as no progress."""
    best = sorted(repairs, key=lambda repair: repair.confidence)[:_MOST_REPAIRS]
    sure = [repair for repair in repairs if repair.confidence < Confidence.SUSPECTED and repair in best]
    reported = [repair for repair in sure if repair.confidence is Confidence.REPORTED]
    suspected = [repair for repair in repairs if repair.confidence is Confidence.SUSPECTED][:_MOST_SUSPICIONS]
    yield sure
    yield reported
    yield [repair for repair in sure if repair.edits or repair.moves]
    yield from ([repair] for repair in reported)
    if is_last and case.attempts:
        # One suspected fault may hide another. A wrong guess could ride along, so only files at fault count.
        at_fault = case.history.changed | {edit.path for repair in sure for edit in repair.edits}
        at_fault |= {failure.file for failure in case.result.failures if failure.file}
        yield sure + [repair for repair in suspected if any(edit.path in at_fault for edit in repair.edits)]
    yield from ([*sure, repair] for repair in suspected)


def _diagnosis_line(repair: Repair, case: Case) -> str:
    """Return the summary as it will come back in `previousAttempts`: on one line, and redacted."""
    summary = " ".join(repair.summary.encode(errors="replace").decode().split())
    return case.supervisor.redactor.text(summary)[:_LONGEST_SUMMARY].strip()


def _was_tried(lines: set[str], case: Case) -> bool:
    """Say whether the proposal has failed before, or is part of one that did all it could for the tree as it is."""
    is_same_tree = True
    for attempt in reversed(case.attempts):
        tried = set(attempt.diagnosis.splitlines())
        was_kept = attempt.outcome == "progress"
        did_no_harm = was_kept or (attempt.outcome == "no_progress" and not _REGRESSION.search(attempt.detail))
        if (lines == tried and not was_kept) or (lines <= tried and did_no_harm and is_same_tree):
            return True
        is_same_tree = is_same_tree and not was_kept
    return False
