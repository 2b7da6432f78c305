"""Says what a run has left in the user's work tree."""

from collections.abc import Collection

from arios.journal.state import RunState
from arios.reports.verdict import landed_tasks
from arios.schema.report import Report, TreeState

_AS_IT_WAS = "Your files are as they were."
_FILES_NAMED = 5


def tree_state(report: Report, state: RunState) -> TreeState:
    if state.definition.backlog:
        return _after_tasks(report)
    if report.command not in ("execute", "recover"):
        return TreeState(state="unchanged", summary=_AS_IT_WAS)
    files = sorted(state.repaired_files | _edited_by_steps(state))
    if state.definition.options.dry_run and state.fix_patches:
        files = sorted({path for attempt in state.kept_attempts for path in attempt.changed_files})
    if report.applied:
        return TreeState(state="changed", summary="`arios apply` has put the change into your work tree.", files=files)
    if report.work_copy:
        return TreeState(state="unchanged", summary=f"{_AS_IT_WAS} {_in_the_copy(report)}", files=files)
    if unfinished := _unfinished_work(report, state):
        return TreeState(state="unfinished", summary=unfinished, files=files)
    if state.run_restore:
        return TreeState(state="restored", summary="The tree was restored to the start of the run.")
    if report.commit:
        return TreeState(state="committed", summary=f"The change is committed as {report.commit[:10]}.", files=files)
    steps_ran = any(step.tries for step in state.steps.values())
    if steps_ran or state.repaired_files:
        return TreeState(state="changed", summary=_what_stays(report, state, steps_ran), files=files)
    if state.definition.options.dry_run and state.fix_patches:
        return TreeState(
            state="restored", summary="The tree was restored, and the fix is kept as a patch.", files=files
        )
    if taken_back := _taken_back(report, state):
        return TreeState(state="restored", summary=f"The tree was restored. {taken_back}")
    return TreeState(state="unchanged", summary=_AS_IT_WAS)


def named(files: Collection[str], most: int = _FILES_NAMED) -> str:
    more = f" and {len(files) - most:,} more" if len(files) > most else ""
    return ", ".join(sorted(files)[:most]) + more


def _edited_by_steps(state: RunState) -> set[str]:
    return {path for step in state.steps.values() for edit in step.edits for path in edit.paths}


def _after_tasks(report: Report) -> TreeState:
    landed = landed_tasks(report.tasks)
    where = f" The branch {report.branch} has {landed}." if landed else ""
    return TreeState(state="unchanged", summary=_AS_IT_WAS + where)


def _in_the_copy(report: Report) -> str:
    if report.branch:
        return f"The run worked in a copy, and its change is on the branch {report.branch}."
    if report.patch_path:
        return "The run worked in a copy, and its change is kept as a patch."
    return f"The run {'works' if report.status == 'running' else 'worked'} in a copy."


def _unfinished_work(report: Report, state: RunState) -> str:
    is_running = report.status == "running"
    if state.restoring:
        return "A rollback is going on." if is_running else "A rollback was cut short, so the tree is half restored."
    if attempt := state.attempt_in_flight:
        subject = f"Attempt {attempt.attempt}" if attempt.attempt else "A repair without an agent"
        if is_running:
            return f"{subject} is editing the tree, and nothing has judged its edits yet."
        return f"{subject} was cut short. Any edit that it made is still in the tree, and nothing has judged it."
    if state.recovery and state.recovery.kept:
        return "The edits of an unfinished repair are in the tree."
    if is_running:
        return "The run is working in the tree."
    if cut := next((step for step in report.steps if step.status == "interrupted"), None):
        return f"Step {cut.id} was cut short. What the steps changed is still in the tree."
    return ""


def _what_stays(report: Report, state: RunState, steps_ran: bool) -> str:
    if not steps_ran:
        subject = "The repair" if report.success else "The progress that the repair made"
        stays = f"{subject} is in your work tree, and is not committed."
    elif state.repaired_files:
        stays = "What the steps and repairs changed is in your work tree."
    else:
        stays = "Whatever the steps changed is in your work tree."
    return f"{stays} {_taken_back(report, state)}".strip()


def _taken_back(report: Report, state: RunState) -> str:
    attempts = [attempt for result in report.checkpoints for attempt in result.attempts if attempt.patch_path]
    files = {path for attempt in attempts for path in attempt.changed_files} - state.repaired_files
    if files:
        return f"Changes to {named(files)} were rolled back, and are kept as patches."
    return "Changes were rolled back, and are kept as patches." if report.discarded_patches else ""
