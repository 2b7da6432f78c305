"""The bounded loop that repairs one red checkpoint: a revert if asked for, recall, then the ladder of agents."""

from dataclasses import dataclass

from arios.agents.resolution import Agent, resolve_agent
from arios.knowledge.signature import failure_signature
from arios.recovery.attempt import Attempts, Proposal
from arios.recovery.beyond_repair import why_beyond_repair
from arios.recovery.budget import require_recovery_left
from arios.recovery.calls import ask_agent
from arios.recovery.context import RunContext
from arios.recovery.culprit import search_within_recovery
from arios.recovery.debug_plan import LARGEST_INLINE_PATCH, patch_file_step, patch_step
from arios.recovery.debug_request import as_previous, debug_request
from arios.recovery.experimenter import Experimenter
from arios.recovery.judgement import STUCK_AFTER, is_stuck
from arios.recovery.memory import Replay
from arios.recovery.ruling import AttemptJudge, GreenCheckpoint, Ruling
from arios.recovery.task_verdict import VERDICT
from arios.schema.checkpoint import CheckpointConfig
from arios.schema.config import BUILTIN
from arios.schema.definition import Checkpoint
from arios.schema.errors import RunFailed
from arios.schema.events import RecoveryStarted
from arios.schema.results import REVERT, CheckpointResult, Verification
from arios.workspace.snapshot import listed

MEMORY = "memory"


@dataclass
class RecoveryLoop:
    """Repairs one checkpoint. Every count comes from the journal, so a resumed loop goes on where it stopped."""

    context: RunContext
    checkpoint: Checkpoint
    config: CheckpointConfig
    failure: Verification

    def __post_init__(self) -> None:
        context = self.context
        self._history = context.state.checkpoint(self.checkpoint.id)
        self._replayed: set[str] = set()
        self._has_weighed_revert = False
        earlier = _green_earlier_checkpoints(context, self.config)
        if not context.state.recovery:
            snapshot = context.workspace.snapshot()
            started = RecoveryStarted(gate=self.checkpoint.id, snapshot=snapshot, verification=self.failure)
            context.recorder.record(started)
        assert context.state.recovery
        self._recovery = context.state.recovery
        self._experimenter = Experimenter(context, self.checkpoint, self.config)
        self._judge = AttemptJudge(context, self.checkpoint, self.config, self._recovery, earlier, self._experimenter)
        self._attempts = Attempts(context, self.checkpoint, self.config, self._recovery, self._judge)

    def run(self) -> CheckpointResult:
        """Returns the green result, or raises RunFailed. The caller then keeps or undoes the open recovery."""
        with self._experimenter:
            if not self._recovery.verification.result.passed:
                self._judge.prepare()
            while not self._recovery.verification.result.passed:
                ruling = self._revert() or self._replay_from_memory() or self._attempt(self._agent_for_next_attempt())
                if ruling.verification and ruling.is_green and not ruling.is_kept:
                    return ruling.verification.result.model_copy(update={"flaky": True})
        return self._recovery.verification.result

    def _agent_for_next_attempt(self) -> Agent:
        """The built-in debugger is quicker than the search for the culprit, and a coding agent gains by it."""
        try:
            agent = self._next_agent()
        except RunFailed:
            self._search_for_culprit()
            raise
        if agent.preset != BUILTIN:
            self._search_for_culprit()
        return agent

    def _search_for_culprit(self) -> None:
        started = self._recovery.started
        search_within_recovery(self.context, self.checkpoint, self.config, started.verification, started.snapshot)

    def _revert(self) -> Ruling | None:
        """With `--revert`, the first attempt takes the culprit's hunks back. It is judged like any other."""
        context = self.context
        if not context.settings.recovery.revert or self._has_weighed_revert or self._recovery.kept:
            return None
        self._has_weighed_revert = True
        self._search_for_culprit()
        culprit = self._history.search.culprit if self._history.search else None
        if not culprit or not culprit.revert_patch_path:
            why = "no revert of its cause was found" if self._history.search else "its cause was not searched for"
            context.warn(f"--revert took nothing back in checkpoint {self.checkpoint.name}, because {why}.")
            return None
        patch = context.files.folder / culprit.revert_patch_path
        if patch.stat().st_size <= LARGEST_INLINE_PATCH:
            step = patch_step(context.workdir, patch.read_bytes().decode())
        else:
            step = patch_file_step(context.workdir, patch)
        places = listed({hunk.location for hunk in culprit.hunks})
        proposal = Proposal(f"Takes back the change to {places} by {culprit.label}.", [step])
        return self._attempts.make(0, REVERT, lambda _: proposal)

    def _next_agent(self) -> Agent:
        """Picks the agent for the next attempt, or raises RunFailed when the loop is over."""
        ladder = self.context.settings.ladder
        limit = self.context.settings.recovery.max_attempts
        attempts = self._history.counted
        undone = [finished.attempt for finished in attempts if not finished.snapshot]
        name = ladder[min(len(undone), len(ladder) - 1)]
        subject = f"Checkpoint {self.checkpoint.name} is still red"
        if not limit:
            raise RunFailed("check_failed", f"Checkpoint {self.checkpoint.name} failed.")
        if self._history.attempts_used >= limit:
            raise RunFailed("exhausted", f"{subject} after {limit} attempt{'s' * (limit != 1)}.")
        if len(undone) >= len(ladder) and undone[-1].outcome == "gave_up":
            raise RunFailed("gave_up", f"{subject}, and {undone[-1].agent} gave up: {undone[-1].detail}")
        if is_stuck(attempts) and attempts[-1].attempt.agent == name:
            raise RunFailed(
                "stuck", f"{subject}: {STUCK_AFTER} attempts in a row made the same change and failed alike."
            )
        require_recovery_left(self.context.state)
        agent = resolve_agent(name, self.context.settings)
        result = self._recovery.verification.result
        if agent.preset != BUILTIN and (reason := why_beyond_repair(self.context, self.config, result)):
            raise RunFailed("check_failed", f"{subject}, and no agent was called for it. {reason}")
        return agent

    def _attempt(self, agent: Agent) -> Ruling:
        context = self.context
        number = self._history.attempts_used + 1
        signature = self._signature()
        protected = self._judge.guard.protected()
        request = debug_request(context, self._recovery, self.config, agent, number, protected)

        def propose(before: str) -> Proposal:
            result = ask_agent(context, agent, request)
            if agent.config.read_only:
                context.restore("attempt", before)
            reply = result.reply
            log = f"logs/{result.log.name}" if result.log else None
            return Proposal(reply.diagnosis, reply.steps, reply.give_up, result.error, log, result.spent.cost_usd)

        ruling = self._attempts.make(number, agent.name, propose)
        if ruling.outcome in ("no_progress", "rejected", "plan_failed") and self._history.attempts[-1].steps:
            tried = as_previous(context.files, context.redactor, self._history.attempts[-1])
            context.knowledge.fixes.record_dead_end(signature, tried)
        return ruling

    def _replay_from_memory(self) -> Ruling | None:
        # Every task that was rejected alike has the same failure, but what fixed one is no fix for another.
        is_rejected = any(failure.check == VERDICT for failure in self._recovery.verification.result.failures)
        settings = self.context.settings.recovery
        if not settings.memory or not settings.max_attempts or is_rejected:
            return None
        fixes = self.context.knowledge.fixes
        fix = next((fix for fix in fixes.recall(self._signature()) if fix.id not in self._replayed), None)
        if not fix:
            return None
        self._replayed.add(fix.id)
        replay = Replay(self.context, fix)
        ruling = self._attempts.make(
            0, MEMORY, lambda _: Proposal(fix.diagnosis, fix.steps, objection=replay.objection)
        )
        if ruling.is_kept:
            replay.note_doubt()
        fixes.replayed(fix.id, worked=ruling.is_kept and not self._recovery.review)
        return ruling

    def _signature(self) -> str:
        return failure_signature(self._recovery.verification.result, self.context.workdir.project)


def _green_earlier_checkpoints(context: RunContext, red: CheckpointConfig) -> list[GreenCheckpoint]:
    """Verifies the checkpoints that passed earlier in the run, and returns those that still do.

    A later step may have broken one on purpose, and no repair is to be blamed for that.
    """
    green = []
    seen = [red]
    for checkpoint, config in context.state.configured_checkpoints():
        if context.state.settled_as(checkpoint) and config not in seen:
            seen.append(config)
            verification = context.verify(checkpoint, config)
            if verification.result.passed:
                green.append(GreenCheckpoint(checkpoint, config, verification))
    return green
