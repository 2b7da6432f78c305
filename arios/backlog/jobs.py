"""The processes that a run of `arios work` has going, and the record of what they spend."""

import os
import time
from collections.abc import Sequence
from typing import NamedTuple

from arios.backlog.crew import Crew, TaskJob
from arios.backlog.orders import Answer, part_definition, task_order, verification_order
from arios.backlog.processes import Job
from arios.backlog.prompt import task_prompt
from arios.journal.task_state import TaskState
from arios.recovery.context import RunContext
from arios.schema.definition import EarlierWork, RunDefinition
from arios.schema.task_events import TaskFinished, TaskProgressed, TaskStarted

_POLL_SECONDS = 0.05
_TIME_MARGIN_SECONDS = 30.0
"""A part gets a little more time than the run has left, so that the run's own deadline is what stops it."""


class TaskStart(NamedTuple):
    commit: str
    """The branch's tip, with the tests of `held`."""
    held: list[TaskState]
    earlier_work: EarlierWork | None


class Jobs:
    def __init__(self, context: RunContext, crew: Crew) -> None:
        self._context = context
        self._crew = crew
        self._night = context.state.backlog
        self._supervisor = context.workdir.supervisor
        self._tasks: dict[str, TaskJob] = {}
        self._verifications: list[Job] = []
        self._seen_to_end: list[Job] = []
        self._verified = 0

    @property
    def free_slots(self) -> int:
        limit = self._context.settings.work.jobs
        free = limit - len(self._tasks)
        return max(0, min(free, limit + 1 - self._processes()) if self._crew.is_local else free)

    @property
    def are_local(self) -> bool:
        return self._crew.is_local

    def has_room_to_verify(self) -> bool:
        """One process more than `--jobs` is allowed, so that landing never waits for an agent.

        With workers, `--jobs` is the size of their machines, so this one's processors set a limit too.
        """
        limit = self._context.settings.work.jobs + 1
        return self._processes() < (limit if self._crew.is_local else min(limit, os.cpu_count() or 1))

    def start_task(self, state: TaskState, start: TaskStart, allowance_usd: float | None) -> None:
        backlog = self._context.state.definition.backlog
        assert backlog
        own = {
            "held_failures": [failure for each in start.held for failure in each.outcome.failures],
            "is_last_task": all(other is state for other in self._night.at_stage("pending", "running", "finished")),
            "earlier_work": start.earlier_work,
        }
        definition = self._part(start.commit, start.commit, allowance_usd).model_copy(update=own)
        order = task_order(definition, state.task, task_prompt(state, backlog, self._night, start.held))
        number = self._night.tries + 1
        started = TaskStarted(
            task_id=state.task.id,
            number=number,
            start=start.commit,
            held=[each.task.id for each in start.held],
            allowance_usd=allowance_usd,
        )
        self._context.recorder.record(started)
        self._tasks[state.task.id] = self._crew.job(number)
        self._tasks[state.task.id].start(order)

    def verify(self, commit: str, base: str) -> Job:
        self._verified += 1
        folder = self._context.files.folder / "jobs" / f"verification-{self._verified}"
        job = Job(folder, self._context.location.project, self._supervisor)
        job.start(verification_order(self._part(commit, base, None)))
        self._verifications.append(job)
        return job

    def take_result(self, verification: Job) -> Answer:
        answer = verification.result()
        self.stop([verification])
        return answer

    def wait(self) -> None:
        """Return once a process has ended, and meanwhile record how the tasks get on."""
        unseen = [job for job in self._verifications if job not in self._seen_to_end]
        watched: list[TaskJob] = [*self._tasks.values(), *unseen]
        while watched and all(job.is_running for job in watched):
            self._supervisor.sleep(_POLL_SECONDS)
            self._crew.tend()
            for task_id, job in self._tasks.items():
                self._record_progress(self._night.tasks[task_id], job)
        self._seen_to_end = [job for job in self._verifications if not job.is_running]

    def finished_tasks(self) -> list[tuple[TaskState, Answer]]:
        """Record the outcome of each task whose process has ended, and return those."""
        self._supervisor.check()  # A signal that was sent to every process is no task's failure.
        finished = []
        for task_id, job in list(self._tasks.items()):
            if not job.is_running:
                state = self._night.tasks[task_id]
                answer = job.result()
                self._finish(state, self._tasks.pop(task_id), answer)
                finished += [(state, answer)] if answer else []
        return finished

    def take_over(self) -> None:
        """Follow the tasks that have outlived an earlier stretch of the run, and record how the others ended."""
        with self._supervisor.shielded():  # Even a run whose time is up must reach its tasks, to stop them.
            self._crew.open()
        for state in self._night.at_stage("running"):
            self._tasks[state.task.id] = self._crew.job(state.last.started.number)
        self._gather_stopped()

    def stop(self, verifications: Sequence[Job]) -> None:
        for job in verifications:
            job.ask_to_stop()
        for job in verifications:
            job.close()
            self._verifications.remove(job)

    def stop_all(self) -> None:
        for job in self._tasks.values():
            job.ask_to_stop()
        self.stop(list(self._verifications))
        for job in self._tasks.values():
            job.join()
        self._gather_stopped()
        self._crew.close()

    def _gather_stopped(self) -> None:
        """Record what tasks had spent, or even finished, when they were stopped or the run was killed."""
        for task_id, job in list(self._tasks.items()):
            if not job.is_running:
                self._finish(self._night.tasks[task_id], self._tasks.pop(task_id), job.answer())

    def _processes(self) -> int:
        """A task counts until its outcome is recorded. A verification may have to wait for those ahead of it."""
        tasks = len(self._tasks) if self._crew.is_local else 0
        return tasks + sum(job.is_running for job in self._verifications)

    def _finish(self, state: TaskState, job: TaskJob, answer: Answer | None) -> None:
        self._record_progress(state, job)
        for warning in answer.outcome.warnings if answer else ():
            self._context.warn(warning)
        self._context.recorder.record(TaskFinished(task_id=state.task.id, outcome=answer.outcome if answer else None))
        job.close()

    def _record_progress(self, state: TaskState, job: TaskJob) -> None:
        progress = job.progress()
        if progress and progress != state.last.progress:
            self._context.recorder.record(TaskProgressed(task_id=state.task.id, progress=progress))

    def _part(self, commit: str, base: str, max_cost: float | None) -> RunDefinition:
        deadline = self._supervisor.deadline
        max_time = deadline and max(0.0, deadline - time.monotonic()) + _TIME_MARGIN_SECONDS
        state = self._context.state
        return part_definition(state.definition, state.run_id, commit, base, max_cost, max_time)
