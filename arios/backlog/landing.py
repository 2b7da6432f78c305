"""Lands tasks that have passed, each as one commit that has passed on top of the one before it.

Tasks queue up. Each is merged onto the commit that the one ahead of it will become, so several can be verified at
once. If one fails, those behind it are merged and verified anew.
"""

from collections.abc import Callable
from dataclasses import dataclass

from arios.backlog.branch import Branch, change_of
from arios.backlog.held_tests import is_in_the_way, never_turned_green, turned_green_by
from arios.backlog.jobs import Jobs
from arios.backlog.orders import Answer
from arios.backlog.processes import Job
from arios.backlog.repository import Conflict, Repository
from arios.journal.task_state import BacklogState, TaskState
from arios.schema.results import Verification
from arios.schema.tasks import TaskOutcome


@dataclass
class _Candidate:
    tasks: list[TaskState]
    """The held tasks that it turns green, then the task itself."""
    parent: str
    commit: str
    answer: Answer | None
    """None until this very tree has been verified."""
    job: Job | None = None


class LandingQueue:
    def __init__(
        self,
        repository: Repository,
        branch: Branch,
        jobs: Jobs,
        night: BacklogState,
        on_landed: Callable[[str, Verification], None],
    ) -> None:
        self._repository = repository
        self._branch = branch
        self._jobs = jobs
        self._night = night
        self._on_landed = on_landed
        self._waiting: list[TaskState] = []
        self._candidates: list[_Candidate] = []
        self._verifications: dict[str, Verification | None] = {}

    def __len__(self) -> int:
        return len(self._waiting) + len(self._candidates)

    def add(self, state: TaskState, verification: Verification | None = None) -> None:
        self._waiting.append(state)
        self._verifications[state.task.id] = verification

    def advance(self) -> None:
        """Land or turn away every task whose fate is known."""
        self._merge_waiting()
        while self._candidates and (answer := self._answer_for(self._candidates[0])):
            self._settle(self._candidates.pop(0), answer)
            self._merge_waiting()

    def start_verifications(self) -> None:
        for candidate in self._candidates:
            if not candidate.answer and not candidate.job and self._jobs.has_room_to_verify():
                candidate.job = self._jobs.verify(candidate.commit, candidate.parent)

    def _answer_for(self, candidate: _Candidate) -> Answer | None:
        if candidate.job and not candidate.job.is_running:
            candidate.answer = self._jobs.take_result(candidate.job)
            candidate.job = None
        return candidate.answer

    def _merge_waiting(self) -> None:
        while self._waiting:
            state = self._waiting[0]
            parent = self._candidates[-1].commit if self._candidates else self._branch.tip()
            try:
                self._candidates.append(self._candidate(state, parent))
            except Conflict as conflict:
                if self._candidates:
                    return  # What it conflicts with may yet fail to land.
                self._turn_away(state, conflict_of(state, f"It conflicts with {self._obstacle(state)}, in {conflict}."))
            self._waiting.pop(0)

    def _obstacle(self, state: TaskState) -> str:
        others = (held for held in self._night.at_stage("held") if held is not state)
        if held := next((held for held in others if is_in_the_way(held, state.outcome)), None):
            return f"the tests of task {held.task.id}, which can't land until they pass"
        return "what landed meanwhile"

    def _candidate(self, state: TaskState, parent: str) -> _Candidate:
        # Green tests that build on tests which still fail are left out, and stay held with those.
        with_tests, sharing = self._branch.with_tests_of(self._turned_green_by(state), parent)
        tasks = [*sharing, state]
        tree = self._repository.combine(with_tests, change_of(state))
        answer = None
        # A worker's checks may excuse or skip what fails here, and it is given no hidden checks.
        if self._jobs.are_local and state.stage != "held" and parent == state.last.started.start:
            answer = Answer(outcome=state.outcome, verification=self._verifications[state.task.id])
        return _Candidate(tasks, parent, self._branch.commit_for(tasks, tree, parent), answer)

    def _turned_green_by(self, state: TaskState) -> list[TaskState]:
        if state.stage == "held":
            return []
        queued = [each.task.id for candidate in self._candidates for each in candidate.tasks]
        return [held for held in turned_green_by(state, self._night) if held.task.id not in queued]

    def _settle(self, candidate: _Candidate, answer: Answer) -> None:
        state = candidate.tasks[-1]
        if answer.outcome.verdict != "passed" and state.stage == "held":
            self._merge_anew()
            del self._verifications[state.task.id]
            self._branch.set_aside(state, never_turned_green(state))
        elif answer.outcome.verdict != "passed":
            self._merge_anew()
            is_merged = candidate.parent != state.last.started.start
            where = "together with what landed meanwhile" if is_merged else "on the machine that lands it"
            errors = [f"It fails {where}.", *answer.outcome.errors]
            self._turn_away(state, answer.outcome.model_copy(update={"errors": errors}))
        elif self._branch.land([each.task.id for each in candidate.tasks], candidate.commit, candidate.parent):
            del self._verifications[state.task.id]
            if answer.verification:
                self._on_landed(candidate.commit, answer.verification)
        else:
            self._merge_anew()
            self._waiting.insert(0, state)

    def _merge_anew(self) -> None:
        """Send every candidate back, since the commit that they were built on won't land."""
        self._jobs.stop([candidate.job for candidate in self._candidates if candidate.job])
        self._waiting[:0] = [candidate.tasks[-1] for candidate in self._candidates]
        self._candidates = []

    def _turn_away(self, state: TaskState, failure: TaskOutcome) -> None:
        del self._verifications[state.task.id]
        self._branch.send_back(state, failure)


def conflict_of(state: TaskState, error: str) -> TaskOutcome:
    """Its signature is its own, since conflicts in a row point to no fault of the set-up."""
    return TaskOutcome(verdict="failed", errors=[error], signature=state.task.id)
