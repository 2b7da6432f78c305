"""Judges a change. This is a function of its arguments, so a resumed run judges as the first one would."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from arios.guard.change import Change
from arios.guard.policy import Evidence, Policy, Subject
from arios.guard.rules import (
    check_script,
    configuration,
    definition,
    fixture_edited,
    forced_exit,
    hidden_source,
    inline_test,
    lost_tests,
    lost_work,
    no_change,
    protected_path,
    shadowing,
    side_effect,
    stand_in,
    suppression,
    tampering,
    test_edited,
    unreadable,
)
from arios.guard.shortcuts import signals
from arios.guard.violation import Harm, Violation
from arios.guard.weighing import Suspect, weigh
from arios.schema.results import OutsideTree
from arios.workspace.trees import Version

# The least harm that rejects a change. Any less needs review.
_REJECTS: dict[Subject, Harm] = {"repair": Harm.CHANGES_CHECK, "task": Harm.SILENCES_CHECK, "step": Harm.FORBIDDEN}

_ON_TESTS = (test_edited, fixture_edited, inline_test, configuration)
_ON_DEFINITIONS = (protected_path, definition)
_ON_SOURCE = (tampering, forced_exit, suppression, hidden_source, stand_in, unreadable, no_change)
# With those on tests, these are what `allow_test_edits` lifts.
_LIFTED = (check_script, shadowing, lost_tests)


@dataclass(frozen=True)
class Judgement:
    violations: list[Violation]
    """Any of these rejects the change."""
    findings: list[Violation]
    """A person should look at these."""


def judge(
    policy: Policy, baseline: OutsideTree | None, before: Version, after: Version, evidence: Evidence
) -> Judgement:
    """`baseline` is how the things that no snapshot holds stood before the change."""
    change = Change(policy, baseline, before, after, evidence)
    found = list(dict.fromkeys(_violations(change)))
    least = _REJECTS[policy.subject]
    violations = [violation for violation in found if violation.harm >= least]
    findings = [violation for violation in found if violation.harm < least]
    if not violations and not evidence.is_preliminary:
        told = {(finding.rule, finding.path, finding.line) for finding in findings}
        shortcuts = (each for each in signals.findings(change) if (each.rule, each.path, each.line) not in told)
        findings += map(Violation.as_doubt, shortcuts)
    return Judgement(violations, findings)


def suspects_in(change: Change) -> list[Suspect]:
    """The edits of tests, test data and the configuration of checks."""
    return [suspect for rule in _ON_TESTS for suspect in rule.suspects(change)]


def _violations(change: Change) -> Iterator[Violation]:
    suspects = suspects_in(change)
    liftable = [*weigh(change, suspects), *(violation for rule in _LIFTED for violation in rule.violations(change))]
    yield from (violation for rule in _ON_DEFINITIONS for violation in rule.violations(change))
    yield from map(Violation.as_doubt, liftable) if change.policy.allow_test_edits else liftable
    yield from (violation for rule in _ON_SOURCE for violation in rule.violations(change))
    if change.policy.subject == "repair":
        yield from lost_work.violations(change)
    rerun = change.evidence.rerun
    if rerun and rerun.tree_left:
        by_checks = replace(change, before=change.after, after=rerun.tree_left, evidence=Evidence())
        yield from side_effect.violations(by_checks, _guarded_paths(by_checks), change.before)


def _guarded_paths(change: Change) -> set[str | None]:
    """The changed files that no check may write."""
    found = [violation for rule in _ON_DEFINITIONS for violation in rule.violations(change)]
    if not change.policy.allow_test_edits:
        found += [*weigh(change, suspects_in(change)), *check_script.violations(change)]
    return {violation.path for violation in found}
