"""Recognises the failures of a task that only a later task's code can fix. They are not to be repaired."""

import posixpath
from collections.abc import Sequence

from arios.experiments.base_results import BaseResults
from arios.guard.halves import halves_of
from arios.guard.judge import suspects_in
from arios.guard.policy import Evidence
from arios.guard.test_edits import Nature
from arios.recovery.agent_work import AgentWork
from arios.recovery.context import RunContext
from arios.recovery.task_verdict import guard_of_task
from arios.schema.checkpoint import CheckpointConfig
from arios.schema.errors import RunFailed
from arios.schema.events import TestsAwaitCode
from arios.schema.results import Failure, Verification

# These are faults of the tests themselves, which no later code would fix.
_OWN_FAULTS = ("lint", "syntax_error")


def stop_if_tests_await_code(
    context: RunContext, config: CheckpointConfig, work: AgentWork, verification: Verification
) -> None:
    errors = [failure for failure in verification.result.failures if failure.severity == "error"]
    own = without_failures_of(context.state.definition.held_failures, errors)
    if own and _only_its_new_tests_fail(context, config, work, own):
        context.recorder.record(TestsAwaitCode())
        raise RunFailed("check_failed", "The task only adds tests, which fail until a later task writes their code.")
    if own != errors and not context.state.definition.is_last_task:
        raise RunFailed("check_failed", "The tests of an earlier task still lack their code, and stop the checks.")


def without_failures_of(held: Sequence[Failure], failures: Sequence[Failure]) -> list[Failure]:
    """Leave out those that held tests had already. They count only where a check can't go on after them."""
    inherited = {(failure.file, failure.test, failure.first_line) for failure in held}
    return [failure for failure in failures if (failure.file, failure.test, failure.first_line) not in inherited]


def _only_its_new_tests_fail(
    context: RunContext, config: CheckpointConfig, work: AgentWork, errors: Sequence[Failure]
) -> bool:
    guard = guard_of_task(context, config, work)
    change = guard.change(context.workspace.snapshot(rules_from=work.start), Evidence(work.paths))
    halves = halves_of(change)
    only_adds = all(suspect.nature <= Nature.EXTENDS for suspect in suspects_in(change))
    if not only_adds or halves.changes_code or not halves.grown_test_files:
        return False
    own_files = {posixpath.relpath(path, guard.policy.project or ".") for path in work.paths}
    return all(_is_of_new_test(context, config, own_files, failure) for failure in errors)


def _is_of_new_test(context: RunContext, config: CheckpointConfig, own_files: set[str], failure: Failure) -> bool:
    checks = set(config.check_names)
    if failure.check not in checks or failure.category in _OWN_FAULTS:
        return False
    if failure.file in own_files:
        return True
    # A test's failure is often placed in the code that it calls.
    base = context.state.definition.base
    results = BaseResults(context.location.state_dir, context.location.project_dir)
    before = base and results.get(base.commit, config, failure.check, None)
    return bool(failure.test and before and failure.test not in before.test_results[failure.check])
