"""Gives a reviewed change its verdict: from the diff alone, or with the checks and the experiments."""

from dataclasses import replace

from arios.guard.judge import judge
from arios.guard.outside_tree import look_outside
from arios.guard.policy import Evidence, Policy, Rerun
from arios.guard.rules.stand_in import planted_programs
from arios.recovery.base_run import result_at_base
from arios.recovery.checkpoints import verify_with_triage
from arios.recovery.context import RunContext
from arios.recovery.experimenter import Experimenter
from arios.recovery.guards import Guard, as_review, policy_of
from arios.recovery.verdict import Verdict, verdict_on
from arios.schema.checkpoint import CheckpointConfig
from arios.schema.definition import Checkpoint
from arios.schema.results import ReviewFinding
from arios.workspace.trees import CommitTree, SnapshotTree


def verdict_on_diff(policy: Policy, before: CommitTree, after: CommitTree) -> Verdict:
    judgement = judge(_for_review(policy), None, before, after, Evidence())
    return Verdict(judgement.violations, as_review(judgement.findings, policy.project))


def verdict_with_checks(
    context: RunContext, checkpoint: Checkpoint, config: CheckpointConfig, before: SnapshotTree, after: str
) -> Verdict:
    """Verify the work tree, of which `after` is a snapshot, and judge how it differs from `before`."""
    guard = Guard(context, _for_review(policy_of(context)), before)
    verification = verify_with_triage(context, checkpoint, config)
    if not before.changes_to(guard.tree(after)):
        return Verdict([], [])
    if not verification.result.passed:
        return _verdict_while_red(guard, after, config)
    left = guard.tree(context.workspace.snapshot(rules_from=after))
    with Experimenter(context, checkpoint, config) as experimenter:
        at_base = result_at_base(context, experimenter, config, before.id)
        failure = at_base if at_base and not at_base.result.passed else None
        evidence = Evidence(
            failures=[failure.result] if failure else [],
            rerun=Rerun(at_base, verification, before, left) if at_base else None,
        )
        verdict = verdict_on(guard, experimenter, after, evidence, verification, failure)
    return replace(verdict, review=verdict.review + _stand_ins(guard))


def _verdict_while_red(guard: Guard, after: str, config: CheckpointConfig) -> Verdict:
    """No experiment runs on red checks, so what one might yet clear is a finding and no violation."""
    certain = guard.judge_early(after, Evidence(), may_experiment=config.experiments)
    told = {violation.path for violation in certain}
    doubts = [violation for violation in guard.judge(after, Evidence()).violations if violation.path not in told]
    return Verdict(certain, guard.as_review(doubts))


def _for_review(policy: Policy) -> Policy:
    unprotect = [glob for config in policy.checkpoints for glob in config.unprotect]
    return replace(policy, subject="task", unprotect=unprotect)


def _stand_ins(guard: Guard) -> list[ReviewFinding]:
    """Nothing says who put a handmade program among the installed ones, so one only needs review."""
    now = look_outside(guard.context.location, guard.policy)
    return guard.as_review(planted_programs(now.model_copy(update={"stand_ins": {}}), now))
