"""Workers as the crew of a run: sends them orders, collects their answers, and tells the user what holds them up."""

import os
import time

from arios.backlog.crew import Crew
from arios.backlog.orders import part_definition, verification_order
from arios.recovery.context import RunContext
from arios.schema.errors import Blocked
from arios.schema.version import VERSION
from arios.workers.attendance import Attendance
from arios.workers.baselines import BASELINES, known_baseline
from arios.workers.dispatcher import Dispatcher
from arios.workers.messages import BASELINE, CONTROL, ORDER, Ticket
from arios.workers.packing import Packer
from arios.workers.remote import Remote
from arios.workers.remote_job import RemoteJob
from arios.workspace.git import GitError

_RETRY_SECONDS = 3.0
_LONGEST_UNSENT_SECONDS = 300.0


class RemoteCrew(Crew):
    is_local = False

    def __init__(self, context: RunContext) -> None:
        super().__init__(context)
        settings = context.settings.work
        assert context.state.definition.start_commit
        self._remote = Remote(context.location, context.workdir.supervisor, settings.remote)
        self._packer = Packer(context.redactor, self._remote.git, context.state.definition.start_commit)
        self._dispatcher = Dispatcher(settings, context.state.run_id)
        self._attendance = Attendance(context, self._dispatcher)
        self._session = os.urandom(6).hex()
        self._jobs: list[RemoteJob] = []
        self._spent_refs: list[str] = []
        self._next_use_of_remote = 0.0
        self._is_open = False
        context.resources.callback(self._dispatcher.close)

    def open(self) -> None:
        self._dispatcher.open(self._context.workdir.supervisor)
        try:
            self._remote.probe()
        except GitError as error:
            advice = "Workers get their tasks under refs/arios/ there. Allow that, or name another --remote."
            raise Blocked("agent_unavailable", str(error), advice) from error
        self._is_open = True

    def job(self, number: int) -> RemoteJob:
        self._jobs.append(RemoteJob(self._context, number, self.tend))
        return self._jobs[-1]

    def tend(self) -> None:
        self._dispatcher.raise_fault()
        for job in list(self._jobs):
            if job.is_closed:
                self._jobs.remove(job)
                self._dispatcher.forget(job.workflow_id)
                self._spent_refs += job.own_refs
            elif job.is_running and not job.unsent and not job.followed:
                job.followed = self._dispatcher.follow(job.workflow_id, None)
        self._attendance.look_after(self._jobs)
        self._stop_spending_past_the_limit()
        if time.monotonic() >= self._next_use_of_remote:
            self._use_remote()

    def close(self) -> None:
        run_id = self._context.state.run_id
        if self._context.state.backlog.at_stage("running"):
            self._context.warn(f"Workers may still be at work. `arios resume {run_id}` takes their tasks up.")
            return
        try:
            if self._is_open:
                self._remote.clear(run_id)
        except GitError as error:
            self._context.warn(f"The refs under refs/arios/{run_id}/ are still on the remote. {error}")

    def _use_remote(self) -> None:
        unsent = [job for job in self._jobs if job.unsent]
        try:
            for job in self._jobs:
                if job.is_running and job.followed and job.followed.is_over:
                    job.collect(self._remote)
                    self._attendance.note_end(job)
            if unsent:
                self._send(unsent)
        except GitError as error:
            self._next_use_of_remote = time.monotonic() + _RETRY_SECONDS
            self._attendance.warn(f"The git remote {self._remote.name} failed, and is tried again.", str(error))
            for job in unsent:
                if time.monotonic() > job.began_at + _LONGEST_UNSENT_SECONDS:
                    job.give_up([str(error)])

    def _send(self, jobs: list[RemoteJob]) -> None:
        """One push takes all new orders, and removes the refs of the tasks that have ended."""
        parcels = {job: self._parcel(job) for job in jobs}
        self._remote.push({f"{job.refs}/order": parcel for job, parcel in parcels.items()}, self._spent_refs)
        self._spent_refs = []
        location = self._context.location
        for job, parcel in parcels.items():
            ticket = Ticket(
                version=VERSION,
                session=self._session,
                refs=job.refs,
                parcel=parcel,
                root=str(location.root),
                project_dir=location.project_dir,
            )
            job.followed = self._dispatcher.follow(job.workflow_id, ticket)
            job.unsent = None

    def _parcel(self, job: RemoteJob) -> str:
        state = self._context.state
        assert job.unsent
        start = job.unsent.definition.start_commit
        # Held tests fail on any machine, so a start that has them is no control.
        tip = state.backlog.tip if state.backlog.at_stage("held") else start
        assert start and tip
        control = verification_order(part_definition(state.definition, state.run_id, tip, tip, None, None))
        files = {
            ORDER: self._packer.pack(job.unsent),
            CONTROL: self._packer.pack(control),
            BASELINE: BASELINES.dump_json(known_baseline(self._context.location, control)),
        }
        earlier = job.unsent.definition.earlier_work
        return self._remote.wrap(files, [earlier.commit if earlier else start, tip])

    def _stop_spending_past_the_limit(self) -> None:
        """An agent that takes no limit may overrun its share. What is already paid for may still pass and land."""
        limit = self._context.settings.budget.max_cost_usd
        if limit is not None and self._context.state.cost_usd >= limit:
            for job in self._jobs:
                if job.is_running and job.would_spend:
                    job.ask_to_stop()
