"""Runs a red checkpoint again to tell a flake from a fault, with only the tests in question where that is enough."""

from collections.abc import Callable
from functools import partial

from arios.checkpoint.selection import Selection, failing_tests
from arios.diagnosis.compare import compare
from arios.recovery.context import RunContext
from arios.schema.checkpoint import CheckpointConfig
from arios.schema.definition import Checkpoint
from arios.schema.results import Failure, Verification

# These come from reading the code and not from running it, so they are never a matter of chance.
_CERTAIN = ("syntax_error", "type_error", "lint", "build_error")


def verify_unchanged(
    context: RunContext, checkpoint: Checkpoint, config: CheckpointConfig, red: Verification
) -> Verification:
    """Verify a tree again that gave `red`. If what failed still fails, return `red` with the lines that it ran."""
    was_blocked = any(check.status == "skipped" for check in red.result.checks)
    selection = failing_tests(red)
    if was_blocked or not selection or not config.experiments:
        return context.verify(checkpoint, config)
    return _rerun(partial(context.verify, checkpoint, config, traces=True), red, selection)


def verify_attempt(
    context: RunContext, checkpoint: Checkpoint, config: CheckpointConfig, best: Verification
) -> Verification:
    """Verify the tree after an attempt. Tests that newly fail run again, so that a flake doesn't cost a good fix."""
    verify = partial(context.verify, checkpoint, config, earlier=best)
    first = verify()
    comparison = compare(best, first)
    may_rerun = config.experiments and context.settings.recovery.reruns
    is_certain = any(failure.category in _CERTAIN for failure in comparison.new)
    if first.result.passed or is_certain or not (may_rerun and comparison.fixed and comparison.new):
        return first
    if any(check.blocked for check in [*best.result.checks, *first.result.checks]):
        return first  # the new failures could not run before, so nobody is blamed for them

    selection = _newly_failing(first, comparison.new)
    if not selection:
        return first
    context.recorder.note("progress", "Running what newly fails again, to rule out a flake")
    second = _rerun(verify, first, selection)
    flakes = [failure for failure in compare(first, second).fixed if failure in comparison.new]
    if not flakes:
        return second
    for flake in flakes:
        message = f"{flake.test or flake.check} failed, then passed unchanged. It said: {flake.first_line}"
        context.recorder.note("warning", message)
    return as_flaky(second)


def as_flaky(verification: Verification) -> Verification:
    return verification.model_copy(update={"result": verification.result.model_copy(update={"flaky": True})})


def _newly_failing(verification: Verification, new: list[Failure]) -> Selection:
    selection = {}
    for check, failing in failing_tests(verification).items():
        tests = {failure.test for failure in new if failure.check == check}
        if tests:
            selection[check] = [test for test in failing if test in tests]
    return selection


def _rerun(verify: Callable[[Selection | None], Verification], red: Verification, selection: Selection) -> Verification:
    """Run the selection. Tests may pass alone and fail among the others, so after a pass a whole run decides."""
    again = verify(selection)
    if not again.selected and len(again.result.checks) == len(red.result.checks):
        return again
    if not again.result.passed and not again.missing:
        return red.model_copy(update={"called": again.called})
    is_all_whole = not again.selected and len(selection) == len(red.result.failed_checks)
    if is_all_whole and again.result.passed and not red.known:
        return _with_passes(red, again)
    return verify(None)


def _with_passes(red: Verification, green: Verification) -> Verification:
    """Complete a run in which each check of `red` that had failed passed whole."""
    passed = {check.name: check for check in green.result.checks}
    checks = [passed.get(check.name, check) for check in red.result.checks]
    result = green.result.model_copy(update={"checks": checks})
    return green.model_copy(update={"result": result, "test_results": {**red.test_results, **green.test_results}})
