"""The loop of `arios work`: from wherever the journal stands, start tasks, land them and set them aside."""

from arios.backlog.allowance import next_allowance
from arios.backlog.branch import Branch
from arios.backlog.crew import Crew
from arios.backlog.held_tests import never_turned_green, to_start_with
from arios.backlog.jobs import Jobs, TaskStart
from arios.backlog.landing import LandingQueue, conflict_of
from arios.backlog.outcomes import why_it_cannot_judge
from arios.backlog.repository import Repository
from arios.backlog.schedule import ALIKE_FAILURES, keeps_failing_alike, newly_blocked, ready_tasks
from arios.experiments.base_results import BaseResults
from arios.journal.task_state import TaskState
from arios.recovery.budget import money_left
from arios.recovery.context import RunContext
from arios.reports.verdict import count
from arios.runner.run import Run
from arios.runner.session import Frontend
from arios.schema.errors import AriosError, Blocked, RunFailed
from arios.schema.results import Verification
from arios.schema.task_events import TaskClosed, TaskReturned


class Night(Run):
    """A run whose work is a backlog. Its limits, signals and ends are those of any run."""

    def __init__(self, context: RunContext, frontend: Frontend, crew: Crew) -> None:
        super().__init__(context, frontend)
        self._night = context.state.backlog
        self._repository = Repository(context.location, self._supervisor)
        self._branch = Branch(self._repository, self._recorder)
        self._jobs = Jobs(context, crew)
        self._queue = LandingQueue(self._repository, self._branch, self._jobs, self._night, self._keep_as_baseline)
        self._stop: AriosError | None = None
        """Why no more tasks start. Those in flight are still finished and landed."""

    def _carry_out(self) -> None:
        for warning in self._state.definition.plan.warnings:
            self._recorder.note_once("warning", warning)
            self._recorder.note("progress", f"warning: {warning}")  # The morning is too late to learn of it.
        try:
            self._take_up()
            self._work_until_idle()
            while not self._stop and self._night.at_stage("held"):
                self._give_held_tasks_a_last_chance()
        finally:
            with self._supervisor.uninterruptible():
                self._jobs.stop_all()
        if self._stop and self._night.at_stage("pending", "held"):
            raise self._stop
        if unlanded := self._night.at_stage("pending", "failed", "blocked"):
            raise RunFailed("step_failed", f"{count(len(unlanded), 'task')} did not land.")

    def _take_up(self) -> None:
        """Open the branch, and go on with what an earlier stretch of the run left unfinished."""
        self._jobs.take_over()
        done_on_branch = self._branch.open()
        for state in self._night.at_stage("pending"):
            if state.task.id in done_on_branch:
                self._recorder.stage(TaskClosed(task_id=state.task.id, status="skipped"))
        for state in self._night.at_stage("finished", "held"):
            if not self._repository.resolve(f"{state.outcome.commit or state.last.started.start}^{{commit}}"):
                self._recorder.record(TaskReturned(task_id=state.task.id))  # `git gc` has taken its work
            elif state.stage == "finished":
                self._act_on(state, None)
        self._stop = None  # An agent that was unavailable then may be there now.
        if not self._night.tries and self._night.at_stage("pending"):
            self._require_a_judge()

    def _require_a_judge(self) -> None:
        """Verify the tip against itself. That fails only for failures that can't be compared, and is the baseline."""
        self._recorder.note("progress", "Verifying the starting point")
        tip = self._branch.tip()
        job = self._jobs.verify(tip, tip)
        self._jobs.wait()
        self._supervisor.check()
        answer = self._jobs.take_result(job)
        if reasons := why_it_cannot_judge(answer):
            raise RunFailed("step_failed", "The checkpoint can't judge any task, so no agent was called.", *reasons)
        assert answer.verification
        self._keep_as_baseline(tip, answer.verification)

    def _work_until_idle(self) -> None:
        while True:
            for state, answer in self._jobs.finished_tasks():
                self._act_on(state, answer.verification)
            self._queue.advance()
            if not self._queue:
                self._send_back_conflicting_tests()
            self._block_dependents()
            self._start_tasks()
            self._queue.start_verifications()
            if not self._queue and not self._night.at_stage("running"):
                return
            self._jobs.wait()

    def _act_on(self, state: TaskState, verification: Verification | None) -> None:
        outcome = state.outcome
        if outcome.verdict == "passed":
            self._queue.add(state, verification)
        elif self._has_failed_for_good(state):
            self._branch.set_aside(state, outcome)
        elif outcome.verdict != "held":
            self._recorder.record(TaskReturned(task_id=state.task.id))
        if outcome.verdict == "blocked":
            self._stop = Blocked("agent_unavailable", *outcome.errors)

    def _has_failed_for_good(self, state: TaskState) -> bool:
        verdict = state.outcome.verdict
        if verdict == "died":
            return sum(each.outcome is not None and each.outcome.verdict == "died" for each in state.tries) > 1
        if verdict == "obstructed":  # Another try is worth its cost only with fewer held tests.
            return {held.task.id for held in to_start_with(state, self._night)}.issuperset(state.last.started.held)
        return verdict == "failed"

    def _send_back_conflicting_tests(self) -> None:
        """Held tests that no longer fit onto the tip and the other held tests would reach no later task."""
        if held := self._night.at_stage("held"):
            _, fitting = self._branch.with_tests_of(held, self._branch.tip())
            for state in (state for state in held if state not in fitting):
                error = "Its tests conflict with what other tasks did meanwhile."
                self._branch.send_back(state, conflict_of(state, error))

    def _block_dependents(self) -> None:
        while blocked := list(newly_blocked(self._night)):
            for state, missing in blocked:
                error = f"It depends on task {missing.task.id}, which did not land."
                self._recorder.record(TaskClosed(task_id=state.task.id, status="blocked", errors=[error]))

    def _start_tasks(self) -> None:
        if keeps_failing_alike(self._night) and not self._stop:
            message = f"{ALIKE_FAILURES} tasks in a row failed alike, so the rest were not started."
            self._stop = RunFailed("step_failed", message)
        # With a long queue, new tasks would start from a tip that is already out of date.
        if self._stop or len(self._queue) >= self._context.settings.work.jobs:
            return
        ready = ready_tasks(self._night)
        while ready and self._jobs.free_slots:
            try:
                left = money_left(self._state)
            except RunFailed as out_of_money:
                self._stop = out_of_money
                return
            # What is landing may make more tasks ready, and they need a share too.
            starting = self._jobs.free_slots if self._queue else min(self._jobs.free_slots, len(ready))
            allowance = None if left is None else next_allowance(self._night, left, starting)
            if left is not None and allowance is None:
                return
            state = ready.pop(0)
            self._jobs.start_task(state, self._start_of(state), allowance)

    def _start_of(self, state: TaskState) -> TaskStart:
        commit, held = self._branch.with_tests_of(to_start_with(state, self._night), self._branch.tip())
        return TaskStart(commit, held, self._branch.earlier_work(state, commit))

    def _give_held_tasks_a_last_chance(self) -> None:
        """The code for a held test may have landed from a task that ran beside it, and never saw it."""
        for state in self._night.at_stage("held"):
            if state.last.started.start == self._branch.tip():
                self._branch.set_aside(state, never_turned_green(state))
            else:
                self._queue.add(state)
        self._work_until_idle()

    def _keep_as_baseline(self, commit: str, verification: Verification) -> None:
        """The next task is compared with this commit, and need not run the checks there."""
        location = self._context.location
        for _, config in self._state.configured_checkpoints():
            BaseResults(location.state_dir, location.project_dir).put(commit, config, verification)
