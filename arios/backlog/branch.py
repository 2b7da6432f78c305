"""The branch that tasks land on, and the branches on which failed tasks are set aside."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache

from arios.backlog.marks import Marks
from arios.backlog.repository import Change, Conflict, Repository
from arios.journal.recorder import Recorder
from arios.journal.task_state import TaskState
from arios.loading.problems import DocumentError
from arios.reports.problems import describe
from arios.schema.definition import EarlierWork
from arios.schema.task_events import BranchChosen, TaskClosed, TaskReturned, TasksLanded, TasksLanding
from arios.schema.tasks import TaskOutcome
from arios.workspace.git import GitError

DEFAULT_PREFIX = "arios/"


def change_of(state: TaskState) -> Change:
    start = state.last.started.start
    return Change(start, state.outcome.commit or start)


class Branch:
    """Git says where the tip is, and not the journal, so commits that a person adds meanwhile are built on."""

    def __init__(self, repository: Repository, recorder: Recorder) -> None:
        self._repository = repository
        self._recorder = recorder
        self._definition = recorder.state.definition
        self._night = recorder.state.backlog
        self._run_id = recorder.state.run_id
        assert self._definition.backlog
        self._marks = Marks(repository, self._definition.backlog)
        # Tasks that start from the same commit also share the checks' results there.
        self._on_top = cache(self._commit_on_top)

    def open(self) -> set[str]:
        """Make the branch, or take up one that exists. Return the ids of the tasks that it has done already."""
        start = self._definition.start_commit
        assert start
        if not self._night.branch:
            name = self._definition.settings.work.branch or f"{DEFAULT_PREFIX}{self._run_id}"
            self._recorder.record(BranchChosen(branch=name, tip=self._repository.tip(name) or start))
        landing = self._night.landing
        if landing and self._repository.contains(self.tip(), landing.commit):
            self._recorder.record(TasksLanded(task_ids=landing.task_ids, commit=landing.commit))
        return self._marks.done_on(self.tip(), start)

    def tip(self) -> str:
        assert self._night.branch and self._night.tip
        while not (tip := self._repository.tip(self._night.branch)):
            self._repository.move(self._night.branch, self._night.tip, None)
        return tip

    def with_tests_of(self, held: Sequence[TaskState], commit: str) -> tuple[str, list[TaskState]]:
        """Return a commit that adds the held tasks' tests to `commit`, and those of the tasks that don't conflict."""
        included = []
        for state in held:
            with suppress(Conflict):
                commit = self._on_top(commit, change_of(state), state.task.title)
                included.append(state)
        return commit, included

    def earlier_work(self, state: TaskState, start: str) -> EarlierWork | None:
        """Return the work of a try that held tests obstructed, moved onto `start`, so that it is paid for only once."""
        ended = next((each for each in reversed(state.tries) if each.outcome), None)
        outcome = ended.outcome if ended else None
        if not ended or not outcome or outcome.verdict != "obstructed" or not outcome.commit:
            return None
        with suppress(Conflict, GitError):  # `git gc` may have taken it.
            commit = self._on_top(start, Change(ended.started.start, outcome.commit), state.task.title)
            return EarlierWork(commit=commit, summary=outcome.summary)
        return None

    def commit_for(self, tasks: Sequence[TaskState], tree: str, parent: str) -> str:
        """Return the commit that would land the tasks, of which the last gives the subject. No branch moves."""
        main = tasks[-1]
        try:
            marked = self._marks.files_marking(tree, [each.task for each in tasks], main.outcome.summary)
        except DocumentError as error:
            self._recorder.note_once("warning", f"Task {main.task.id} was not marked done: the backlog {error}.")
            marked = {}
        trailers = [f"Arios-Run: {self._run_id}", *(self._marks.trailer(each.task) for each in tasks)]
        if rules := dict.fromkeys(finding.rule for each in tasks for finding in each.outcome.review):
            trailers.append(f"Arios-Review: {', '.join(rules)}")
        shared = [f"With the tests of: {each.task.title}" for each in tasks[:-1]]
        message = self._message(main.task.title, main.outcome.summary, "\n".join(shared), "\n".join(trailers))
        return self._repository.commit(self._repository.with_files(tree, marked), parent, message)

    def land(self, task_ids: list[str], commit: str, parent: str) -> bool:
        """Move the branch from `parent` to `commit`. False if someone has moved it meanwhile."""
        self._leave_if_checked_out()
        assert self._night.branch
        # Recorded first, so that a resumed run knows which commit to look for on the branch.
        self._recorder.record(TasksLanding(task_ids=task_ids, commit=commit))
        if not self._repository.move(self._night.branch, commit, parent):
            return False
        self._recorder.record(TasksLanded(task_ids=task_ids, commit=commit))
        return True

    def send_back(self, state: TaskState, failure: TaskOutcome) -> None:
        """Have a task that can't land done again on the new tip, or set it aside if that was its second try."""
        if state.redo_reason:
            self.set_aside(state, failure)
        else:
            self._recorder.record(TaskReturned(task_id=state.task.id, text=_diagnosis(failure)))

    def set_aside(self, state: TaskState, failure: TaskOutcome) -> None:
        """Keep the task's work on a branch of its own, with the diagnosis as its commit message."""
        change = change_of(state)
        message = self._message(f"Failed: {state.task.title}", _diagnosis(failure), f"Arios-Run: {self._run_id}")
        commit = self._repository.commit(self._repository.tree(change.commit), change.base, message)
        label = re.sub(r"[^A-Za-z0-9]+", "-", state.task.id).strip("-")
        name = f"arios-failed/{self._run_id}/{label or 'task'}"
        while not self._repository.move(name, commit, None) and not self._has_same_work(name, commit):
            name = f"{name}-{state.last.started.number}"
        closed = TaskClosed(
            task_id=state.task.id,
            status="failed",
            branch=name,
            commit=self._repository.tip(name),
            errors=failure.errors,
            failures=failure.failures,
            signature=failure.signature,
        )
        self._recorder.record(closed)

    def _commit_on_top(self, parent: str, change: Change, subject: str) -> str:
        return self._repository.commit(self._repository.combine(parent, change), parent, self._message(subject))

    def _has_same_work(self, branch: str, commit: str) -> bool:
        """Whether a run that was killed has made the branch already."""
        is_taken = any(each.closed and each.closed.branch == branch for each in self._night.tasks.values())
        return not is_taken and self._repository.tree(f"refs/heads/{branch}") == self._repository.tree(commit)

    def _leave_if_checked_out(self) -> None:
        old = self._night.branch
        assert old
        if self._repository.is_checked_out(old):
            tip = self.tip()
            name = f"{old}-{tip[:7]}"
            self._recorder.record(BranchChosen(branch=name, tip=tip))
            self._recorder.note("warning", f"The branch {old} was checked out meanwhile, so the run went on in {name}.")
            self.tip()

    def _message(self, *paragraphs: str) -> str:
        return self._recorder.redactor.text("\n\n".join(filter(None, paragraphs)) + "\n")


def _diagnosis(failure: TaskOutcome) -> str:
    return "\n".join([*failure.errors, *map(describe, failure.failures)])
