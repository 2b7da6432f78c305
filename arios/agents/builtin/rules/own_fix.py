"""A formatter or linter that fails, and that can mend its complaints by itself."""

import re
from collections.abc import Iterator

from arios.agents.builtin.case import Case, CheckRun
from arios.agents.builtin.fixers import Fix, fixes_for
from arios.agents.builtin.repair import Repair
from arios.schema.plan import Step


def repairs(case: Case) -> Iterator[Repair]:
    for check in case.failed:
        if check.fix and not any(check.fix in attempt.commands for attempt in case.attempts):
            continue
        fixes = fixes_for(case, check)
        # The check stops at its first failure, so those that follow may have complaints too.
        if any(_complains(fix, check) for fix in fixes):
            commands = " and ".join(dict.fromkeys(f"`{fix.command}`" for fix in fixes))
            summary = f"The check {check.result.name} has complaints that its tool can fix; run {commands}."
            yield Repair(summary, after=[fix.step for fix in fixes])


def tidying(case: Case) -> list[Step]:
    """An edit may unsort imports or lengthen a line. The fixers of checks that pass can touch nothing else."""
    fixes = [fix for check in case.checks if check.result.status == "passed" for fix in fixes_for(case, check)]
    return [fix.step for fix in sorted(fixes, key=lambda fix: bool(fix.fixer.suffixes))]


def _complains(fix: Fix, check: CheckRun) -> bool:
    if re.search(fix.fixer.complaint, check.log):
        return True
    if check.result.tests or check.result.exit_code in (None, 126, 127):
        return False
    if fix.fixer.suffixes:
        return not any(
            failure.line or failure.category in ("missing_dependency", "syntax_error") for failure in check.failures
        )
    # These formats don't say what is fixable.
    return bool(re.search(r"(?<!\S)(?:--(?:output-)?format|-f|-q|--silent)\b", fix.command))
