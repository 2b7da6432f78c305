"""Decides whether a command check needs plugins in its test runners, and runs it with or without them."""

from pathlib import Path

from arios.checkpoint.commands import check_command, is_named_as_tests
from arios.checkpoint.outcome import CheckOutcome
from arios.checkpoint.selection import Scope
from arios.process.workdir import Workdir
from arios.project.runner_plugins import plugins_for
from arios.project.tree import DiskTree
from arios.schema.checkpoint import Check, CheckpointConfig


def check_tests(
    workdir: Workdir, config: CheckpointConfig, name: str, check: Check, log: Path, scope: Scope, names_tests: bool
) -> CheckOutcome:
    """Run the check with plugins in its runners. Where none can be used, run it whole and go by its log."""
    cwd = workdir.folder(check.cwd)
    is_test_check = is_named_as_tests(name) or bool(scope.tests)
    tree = DiskTree(workdir.root)
    # JUnit files name each test already, and a pattern for the output was written for the plain one.
    needs_no_names = not names_tests or bool(config.junit or check.contains or check.matches)
    only_needed = needs_no_names and scope == Scope()
    found = plugins_for(tree, check.run or "", tree.resolve("", str(cwd)), is_test_check, only_needed)
    if not (found.prefixes or found.programs):
        return check_command(workdir, config, name, check, log)

    from arios.checkpoint.plugin_run import check_with_plugins

    return check_with_plugins(workdir, config, name, check, log, scope, found)
