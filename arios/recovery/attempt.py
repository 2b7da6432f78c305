"""One attempt, as a transaction on the work tree: snapshot, propose, execute, guard, verify, then keep or roll back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from arios.checkpoint.dependencies import install_stamps
from arios.checkpoint.env_files import readable_variables
from arios.journal.step_state import OpenRecovery
from arios.project.ecosystem import language_of
from arios.recovery import debug_plan
from arios.recovery.context import RunContext
from arios.recovery.judgement import fingerprint
from arios.recovery.ruling import AttemptJudge, Ruling
from arios.recovery.salvaging import salvage_repair
from arios.schema.base import now
from arios.schema.checkpoint import CheckpointConfig
from arios.schema.definition import Checkpoint
from arios.schema.errors import Blocked, RunFailed
from arios.schema.events import AttemptFinished, AttemptStarted, AttemptWithdrawn
from arios.schema.plan import Step
from arios.schema.results import RecoveryAttempt
from arios.workspace.diff import SavedPatch
from arios.workspace.snapshot import printable

_DIAGNOSIS_CHARACTERS = 8000
_MOST_OUTPUTS = 1000


@dataclass(frozen=True)
class Proposal:
    """A repair on offer: from an agent, which may also have edited the tree, or from memory."""

    diagnosis: str
    steps: Sequence[Step]
    give_up: str | None = None
    error: str | None = None
    log: str | None = None
    cost_usd: float | None = None
    objection: Callable[[str, str], str | None] = lambda before, after: None
    """Given the snapshots before and after its steps, says why what they did can't stand."""


@dataclass(frozen=True)
class Work:
    """What a proposal did to the tree."""

    steps: list[Step]
    """Empty if they would hold a patch that is too large for the journal and for memory."""
    snapshot: str
    patch: SavedPatch
    patch_path: str | None
    paths: list[str]
    did_something: bool
    error: str | None


@dataclass
class Attempts:
    context: RunContext
    checkpoint: Checkpoint
    config: CheckpointConfig
    recovery: OpenRecovery
    judge: AttemptJudge

    def make(self, number: int, agent: str, propose: Callable[[str], Proposal]) -> Ruling:
        """Makes one attempt, and keeps it or rolls it back. `propose` is given the snapshot that it starts from.

        `number` counts within the present budget. On the record, the numbers go on from those of earlier budgets.
        """
        context = self.context
        before = self._snapshot()
        earlier = context.state.checkpoint(self.checkpoint.id).attempts_used_earlier
        limit = earlier + context.settings.recovery.max_attempts
        number += earlier if number else 0
        patch_path = context.files.new("patches", f"{self.checkpoint.name}-attempt-{number}", ".patch")
        started = AttemptStarted(
            gate=self.checkpoint.id,
            attempt=number,
            max_attempts=limit,
            agent=agent,
            snapshot=before,
            patch_path=patch_path,
        )
        installed = self._installed()
        context.leftovers.remember(before, self.recovery.started.snapshot)
        context.recorder.record(started)
        try:
            proposal = propose(before)
        except (Blocked, RunFailed):
            context.restore("attempt", before)
            context.recorder.record(AttemptWithdrawn(gate=self.checkpoint.id))
            raise
        plan_path = context.files.new("plans", f"{self.checkpoint.name}-attempt-{number}", ".toml")
        work = self._carry_out(proposal, before, plan_path, patch_path, installed)
        ruling = _as_given_up(self._rule(work, proposal), proposal)
        attempt = self._describe(started, proposal, work, ruling, plan_path)
        written = self._written_by_checks(work) if ruling.verification else []
        with context.workdir.supervisor.uninterruptible():
            # A green run must leave the very tree that passed, whatever made it pass.
            if not ruling.is_kept and not ruling.is_green:
                context.restore("attempt", before, saved=work.snapshot)
            else:
                salvage_repair(context, before, work.snapshot)
            finished = AttemptFinished(
                gate=self.checkpoint.id,
                attempt=attempt,
                steps=work.steps,
                fingerprint=fingerprint(work.patch.digest, proposal.steps, ruling.verification or ruling.detail),
                snapshot=self._snapshot() if ruling.is_kept else None,
                verification=ruling.verification if ruling.is_kept else None,
                written_by_checks=written,
            )
            context.recorder.record(finished)
        return ruling

    def _carry_out(self, proposal: Proposal, before: str, plan_path: str, patch_path: str, installed: object) -> Work:
        context = self.context
        workspace = context.workspace
        after = self._snapshot()
        patch_file = context.files.folder / patch_path
        patch = workspace.write_patch(before, after, patch_file)
        # Direct edits open the plan as a patch, which is in place already.
        is_inline = patch.size <= debug_plan.LARGEST_INLINE_PATCH
        edits = []
        if patch.size and is_inline:
            edits.append(debug_plan.patch_step(context.workdir, context.files.read(patch_path)))
        steps = debug_plan.numbered([*edits, *proposal.steps])
        diagnosis = proposal.diagnosis[:_DIAGNOSIS_CHARACTERS]
        planned = steps if is_inline else debug_plan.numbered([debug_plan.patch_file_step(context.workdir, patch_file)])
        context.files.write(
            plan_path, debug_plan.as_toml(f"debug-{self.checkpoint.name}", diagnosis, planned, self.config)
        )
        error = None
        if proposal.steps:
            # The values of an env file are secret, so a proposal can't hold them itself.
            variables = readable_variables(context.workdir, self.config)
            error = debug_plan.execute_steps(context, steps[len(edits) :], variables)
            after = self._snapshot()
            error = error or proposal.objection(before, after)
            patch = workspace.write_patch(before, after, patch_file)
        paths = [change.path for change in workspace.changes(before, after)]
        did_something = (
            workspace.differs(before, after)
            or debug_plan.may_have_acted(proposal.steps)
            or self._installed() != installed
        )
        return Work(
            steps=steps if is_inline else [],
            snapshot=after,
            patch=patch,
            patch_path=patch_path if patch.size else None,
            paths=paths,
            did_something=did_something,
            error=error,
        )

    def _rule(self, work: Work, proposal: Proposal) -> Ruling:
        if rejection := self.judge.on_files(work.snapshot, work.paths):
            return rejection
        if work.error:
            return Ruling("plan_failed", work.error)
        if not work.did_something and (proposal.error or proposal.give_up):
            return Ruling("agent_error", proposal.error or "")
        return self.judge.on_results(work.snapshot, work.paths, work.did_something, proposal.error)

    def _written_by_checks(self, work: Work) -> list[str]:
        changes = self.context.workspace.changes(work.snapshot, self._snapshot())
        return [printable(change.path) for change in changes[:_MOST_OUTPUTS] if not language_of(change.path)]

    def _describe(
        self, started: AttemptStarted, proposal: Proposal, work: Work, ruling: Ruling, plan_path: str
    ) -> RecoveryAttempt:
        diagnosis = self.context.redactor.text(proposal.diagnosis or proposal.give_up or "")
        return RecoveryAttempt(
            attempt=started.attempt,
            agent=started.agent,
            diagnosis=diagnosis[:_DIAGNOSIS_CHARACTERS],
            debug_plan_path=plan_path,
            patch_path=work.patch_path,
            result="fixed" if ruling.outcome == "fixed" else "failed",
            outcome=ruling.outcome,
            violations=ruling.violations,
            review=ruling.review,
            detail=ruling.detail,
            changed_files=list(map(printable, work.paths)),
            patch_replayable=work.patch.is_whole,
            log=proposal.log,
            cost_usd=proposal.cost_usd,
            started_at=started.at,
            finished_at=now(),
        )

    def _snapshot(self) -> str:
        return self.context.workspace.snapshot(rules_from=self.recovery.started.snapshot)

    def _installed(self) -> object:
        workdir = self.context.workdir
        return install_stamps(workdir.folder(self.config.cwd), workdir.root)


def _as_given_up(ruling: Ruling, proposal: Proposal) -> Ruling:
    """Marks the attempt as given up, unless what the agent left helps or cheats: its words never decide."""
    if proposal.give_up and not ruling.is_kept and ruling.outcome != "rejected":
        return Ruling("gave_up", proposal.give_up[:_DIAGNOSIS_CHARACTERS])
    return ruling
