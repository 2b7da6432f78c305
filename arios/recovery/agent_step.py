"""Agent steps. Only `protect` rejects a first run. A rerun is a repair, and is guarded like one."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass

from arios.agents.call import AgentResult
from arios.agents.prompts import step_prompt
from arios.agents.resolution import Agent, resolve_agent
from arios.executor.markers import has_marker
from arios.executor.tool import Call, Performed, Performer
from arios.guard.policy import Evidence, Rerun
from arios.guard.rules import lost_tests, protected_path
from arios.guard.violation import Harm, Violation
from arios.journal.state import RunState
from arios.loading.templates import TemplateError
from arios.recovery import debug_plan
from arios.recovery.agent_work import work_of, work_of_run
from arios.recovery.calls import ask_agent, fill_template
from arios.recovery.context import RunContext
from arios.recovery.guards import Guard, guard_for, planted_since_baseline
from arios.recovery.ignored_edits import IgnoredWatch
from arios.recovery.salvaging import salvaging_step
from arios.recovery.step_evidence import as_verification
from arios.recovery.step_rules import how_it_is_judged
from arios.schema.definition import EarlierWork
from arios.schema.events import Jumped, Reviewed, SnapshotTaken, StepEdited
from arios.schema.plan import Step
from arios.schema.protocol import AgentRequest
from arios.schema.results import Verification
from arios.workspace.git import Git
from arios.workspace.snapshot import printable


@dataclass
class AgentStep(Performer):
    context: RunContext

    def perform(self, call: Call) -> Performed:
        context = self.context
        step = call.step
        state = context.state.step(step.id)
        agent = resolve_agent(state.agent or step.agent or "", context.settings)
        jump = state.rerun_for if state.rerun_for and state.rerun_for.snapshot else None
        # Kept across retries and crashes, so that an earlier try's edits can't slip past the guard.
        before = state.snapshot or context.workspace.snapshot(rules_from=jump.snapshot if jump else None)
        if not state.snapshot:
            context.recorder.record(SnapshotTaken(snapshot=before, step_id=step.id))
        repair_guard = _rerun_guard(context, jump) if jump else None
        protected = repair_guard.protected() if repair_guard else self._protected_paths()
        ignored = IgnoredWatch(context.workspace, before)
        try:
            with nullcontext() if agent.config.read_only else salvaging_step(context, before):
                earlier = context.state.definition.earlier_work
                performed = _take_over(context, earlier) if earlier else self._ask(call, agent, protected)
        except TemplateError as error:
            return Performed(error=str(error))
        finally:
            if agent.config.read_only and context.restore("step", before, state.edited_by_others):
                context.recorder.note(
                    "warning", f"The read-only agent of step {step.id} made changes; they were undone."
                )

        after = context.workspace.snapshot(rules_from=before)
        edited = {change.path for change in context.workspace.changes(before, after)} - state.edited_by_others
        if context.state.definition.judged_as_task:
            violations = []  # its checkpoint judges it, together with its repairs
        elif jump and repair_guard:
            own = repair_guard.task(work_of_run(context.state))
            evidence = Evidence(edited, [_first_failure(context, jump).result], written_by_run=own)
            violations = repair_guard.judge(after, evidence).violations
        else:
            violations = list(protected_path.violations(self._guard(step, before).change(after, Evidence(edited))))
        if violations:
            return _rejected(context, performed, violations, context.restore("step", before, state.edited_by_others))
        if not agent.config.read_only:
            paths = sorted(map(printable, edited))
            context.recorder.record(
                StepEdited(step_id=step.id, before=before, paths=paths, ignored=ignored.edits(after))
            )
            self._review(step, after)
        return performed

    def _guard(self, step: Step, before: str) -> Guard:
        return guard_for(self.context, before, "step", _unprotected(self.context.state), step.may_edit)

    def _review(self, step: Step, after: str) -> None:
        """Records what needs review in all that the step has done, over all its runs."""
        state = self.context.state
        work = work_of(state, [step])
        if work and not state.definition.judged_as_task:
            guard = self._guard(step, work.start)
            findings = guard.as_review(guard.judge(after, Evidence(work.paths)).findings)
            self.context.recorder.record(Reviewed(findings=findings, step_id=step.id))

    def _ask(self, call: Call, agent: Agent, protected: list[str]) -> Performed:
        context = self.context
        step = call.step
        prompt = step_prompt(
            fill_template(context, step.input, call.feedback),
            preamble=fill_template(context, agent.config.prompt, call.feedback),
            expects=step.expects,
            feedback=call.feedback,
            protected=protected,
            read_only=agent.config.read_only,
            judging="" if agent.config.read_only else how_it_is_judged(context.state, context.workdir, step),
        )
        tries = context.state.step(step.id).failed_tries + 1
        retries = context.settings.policy.max_retries_per_step if step.retries is None else step.retries
        request = AgentRequest(
            kind="step", prompt=prompt, step_id=step.id, attempt=tries, max_attempts=retries + 1, protected=protected
        )
        result = ask_agent(context, agent, request, step=call)
        error = result.error or (f"{agent.name} gave up: {result.reply.give_up}" if result.reply.give_up else None)
        if not error and result.reply.steps and not agent.config.read_only:
            error = debug_plan.execute_steps(context, debug_plan.numbered(result.reply.steps))
        return Performed(error, _output(result, step.expects), exit_code=result.exit_code, log=result.log)

    def _protected_paths(self) -> list[str]:
        checkpoints = self.context.state.configured_checkpoints()
        return list(dict.fromkeys(glob for _, config in checkpoints for glob in config.protect))


def _take_over(context: RunContext, work: EarlierWork) -> Performed:
    location = context.location
    assert location.git_dir
    git = Git.plumbing(context.workdir.supervisor, location.root, location.git_dir)
    git.run("restore", f"--source={work.commit}", "--worktree", "--no-recurse-submodules", "--", ".")
    return Performed(None, work.summary.encode())


def _output(result: AgentResult, marker: str | None) -> bytes:
    if not marker:
        return result.text.encode()
    # An agent that echoes its prompt must not meet `expects` with the prompt's own words.
    text = result.own_text.encode()
    diagnosis = result.reply.diagnosis.encode()
    # One that answers only in JSON has its lines inside a string.
    return text + b"\n" + diagnosis if has_marker(diagnosis, marker) and not has_marker(text, marker) else text


def review_rerun(context: RunContext, call: Call, performed: Performed, jump: Jumped) -> Performed:
    """A command that failed, and passes after an agent's rerun, must still run the tests that it ran before."""
    assert jump.snapshot
    now = as_verification(context.workdir, call.step, performed.log, performed.exit_code)
    after = context.workspace.snapshot(rules_from=jump.snapshot)
    guard = _rerun_guard(context, jump)
    failure = _first_failure(context, jump)
    change = guard.change(after, Evidence(failures=[failure.result], rerun=Rerun(failure, now, guard.before)))
    lost = [] if guard.policy.allow_test_edits else lost_tests.violations(change)
    violations = [violation for violation in lost if violation.harm > Harm.DOUBTFUL] + planted_since_baseline(context)
    if not violations:
        return performed
    return _rejected(context, performed, violations, context.restore("step", jump.snapshot, context.state.kept_paths))


def _failed_step(state: RunState, jump: Jumped) -> Step:
    steps = state.definition.plan.iter_steps()
    return next((step for step in steps if step.id == jump.jump.step_id), Step(id=jump.jump.step_id, run="false"))


def _first_failure(context: RunContext, jump: Jumped) -> Verification:
    step = _failed_step(context.state, jump)
    log = context.files.folder / jump.log if jump.log and not step.agent else None
    return as_verification(context.workdir, step, log if log and log.exists() else None, exit_code=1)


def _rerun_guard(context: RunContext, jump: Jumped) -> Guard:
    assert jump.snapshot
    command = _failed_step(context.state, jump).run
    redone = [each for each in context.state.definition.plan.iter_steps() if each.id in jump.redo]
    may_edit = [glob for each in redone for glob in each.may_edit]
    guard = guard_for(context, jump.snapshot, "repair", _unprotected(context.state), may_edit, [command or ""])
    guard.take_baseline()
    return guard


def _unprotected(state: RunState) -> list[str]:
    """That of the checkpoint which comes next."""
    pending = (config for checkpoint, config in state.configured_checkpoints() if checkpoint.id not in state.done)
    return next((config.unprotect for config in pending), [])


def _rejected(
    context: RunContext, performed: Performed, violations: Sequence[Violation], patch: str | None
) -> Performed:
    kept = f" The change was rolled back, and is kept in {patch}." if patch else ""
    return performed._replace(
        error=f"the guard rejected the agent's change: {'; '.join(map(str, violations[:10]))}.{kept}"
    )
