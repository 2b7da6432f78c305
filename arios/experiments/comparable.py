"""Tells whether a failed check has shown all of its failures. If not, a new one could hide behind a known one."""

import re
from collections.abc import Sequence

from arios.checkpoint.selection import errors_of
from arios.journal.files import RunFiles
from arios.process.output import HEAD_SIZE
from arios.process.workdir import Workdir
from arios.project.commands import Invocation
from arios.project.ecosystem import any_ecosystem, words
from arios.project.scripts import reached, scripts_of
from arios.project.tree import DiskTree, Tree
from arios.schema.checkpoint import Check
from arios.schema.results import CheckResult, Failure, Verification

_STOP_OPTION = r"-[a-z]*x[a-z]*|-f|-b|--?(?:bail|fail-?fast|exitfirst|maxfail)(?:=.*)?"
_JUDGES_NOTHING = words("echo printf cd pushd popd rm mkdir true tee cat head tail exit export set")
# A linter or a type checker reports every error. `unknown` is a located line of a tool that has no format.
_LISTED_IN_FULL = ("lint", "type_error", "unknown")
_MOST_DIAGNOSTICS = 20_000


def why_not_comparable(
    workdir: Workdir, files: RunFiles, check: Check, result: CheckResult, verification: Verification
) -> str | None:
    errors = errors_of(verification, result.name)
    tree = DiskTree(workdir.root)
    calls = reached(tree, check.run or "", tree.resolve("", str(workdir.folder(check.cwd))))
    if result.exit_code is None or result.exit_code > 128:
        return "it did not run to its end"
    if not any(failure.test or failure.file for failure in errors):
        return "its output names no test and no file"
    if any(other.status == "skipped" for other in verification.result.checks):
        return "the checks after it can't run until it passes"
    if check.contains or check.matches:
        return "its output is judged only once it exits 0"
    if len(errors) >= _MOST_DIAGNOSTICS or _is_log_cut(files, result):
        return "its output is too long to be read whole"
    if _stopped_early(result, errors, calls, verification):
        return "it stopped at an error, which may hide others"
    if later := _never_reached(tree, calls, {result.runner, *(failure.tool for failure in errors)}):
        return f"`{later.program}` may not have run after the failure. Make it a check of its own"
    return None


def _is_log_cut(files: RunFiles, result: CheckResult) -> bool:
    log = files.folder / (result.log or "")
    return log.is_file() and log.stat().st_size > HEAD_SIZE and b" bytes of output left out here]" in log.read_bytes()


def _stopped_early(
    result: CheckResult, errors: Sequence[Failure], calls: Sequence[Invocation], verification: Verification
) -> bool:
    said = "\n".join([*(failure.message for failure in errors), result.output])
    if re.search(any_ecosystem().stopped_early, said, re.MULTILINE):
        return True
    runners = [call for call in calls if call.tool and call.tool.runs_tests]
    if not runners and not result.runner:
        return not all(failure.category in _LISTED_IN_FULL for failure in errors)
    options = [argument for call in runners for argument in call.arguments]
    if result.name not in verification.kept_going and any(re.fullmatch(_STOP_OPTION, option) for option in options):
        return True
    # A file that doesn't load hides nothing else only if other tests have run.
    has_run_tests = any(failure.test for failure in errors) or bool(result.tests and result.tests.passed)
    has_run_tests = has_run_tests or "passed" in verification.test_results.get(result.name, {}).values()
    return not has_run_tests or not (result.tests or result.name in verification.kept_going)


def _never_reached(tree: Tree, calls: Sequence[Invocation], tools: set[str | None]) -> Invocation | None:
    """Return a program that the command would start only after the one that failed."""
    programs = [call for call in calls if _may_judge(tree, call)]
    position = 0
    for tool in filter(None, tools):
        own = (index for index, call in enumerate(programs) if tool in _names_of(call))
        position = max(position, next(own, 0))
    return programs[position + 1] if position + 1 < len(programs) else None


def _may_judge(tree: Tree, call: Invocation) -> bool:
    is_wrapper = any(script.text.strip() for script in scripts_of(tree, call))
    return not is_wrapper and call.program not in _JUDGES_NOTHING and "=" not in call.program


def _names_of(call: Invocation) -> set[str | None]:
    return {call.tool.log_format or call.tool.name} if call.tool else {call.program}
