"""The landing queue on real git, with verifications that end in a seeded order."""

import random
from dataclasses import dataclass

import pytest

from arios.backlog.branch import Branch
from arios.backlog.landing import LandingQueue
from arios.backlog.orders import Answer
from arios.backlog.repository import Repository
from arios.importers.backlogs.loading import backlog_of
from arios.journal.recorder import Recorder
from arios.journal.state import RunState
from arios.process.supervisor import Supervisor
from arios.schema.config import RunOptions, Settings
from arios.schema.definition import RunDefinition
from arios.schema.events import RunStarted
from arios.schema.plan import Plan
from arios.schema.task_events import TaskFinished, TaskStarted
from arios.schema.tasks import TaskOutcome
from arios.workspace.location import locate

TASKS = ["1", "2", "3", "4", "5"]
RED_TOGETHER = [{"1", "2"}, {"2", "3"}, {"4", "5"}]


@dataclass(eq=False)
class Verification:
    commit: str
    is_running: bool = True


class Verifications:
    are_local = True

    def __init__(self, project):
        self.project = project
        self.open = []

    def is_green(self, commit):
        files = set(self.project.git("ls-tree", "--name-only", commit).split())
        return not any(pair <= files for pair in RED_TOGETHER)

    def has_room_to_verify(self):
        return sum(each.is_running for each in self.open) < 3

    def verify(self, commit, base):
        self.open.append(Verification(commit))
        return self.open[-1]

    def take_result(self, verification):
        self.open.remove(verification)
        return Answer(outcome=TaskOutcome(verdict="passed" if self.is_green(verification.commit) else "failed"))

    def stop(self, verifications):
        self.open = [each for each in self.open if each not in verifications]


def new_night(start):
    definition = RunDefinition(
        command="work",
        plan=Plan(),
        settings=Settings(),
        options=RunOptions(),
        backlog=backlog_of(TASKS),
        start_commit=start,
    )
    return RunState(RunStarted(run_id="night", project_dir=".", definition=definition))


@pytest.mark.parametrize("seed", range(4))
def test_every_commit_is_green_and_every_task_lands_once_or_goes_back(project, seed):
    chance = random.Random(seed)
    project.commit("start")
    start = project.git("rev-parse", "HEAD").strip()
    state = new_night(start)
    verifications = Verifications(project)
    with Supervisor() as supervisor:
        recorder = Recorder(state, supervisor.redactor)
        repository = Repository(locate(project.path), supervisor)
        branch = Branch(repository, recorder)
        branch.open()
        queue = LandingQueue(repository, branch, verifications, state.backlog, lambda *_: None)
        for number, task in enumerate(chance.sample(TASKS, len(TASKS))):
            commit = repository.commit(repository.with_files(start, {task: b"x"}), start, task)
            recorder.record(TaskStarted(task_id=task, number=number, start=start))
            recorder.record(TaskFinished(task_id=task, outcome=TaskOutcome(verdict="passed", commit=commit)))
            queue.add(state.backlog.tasks[task])
        if seed % 2:
            queue.advance()
            project.git(
                "branch", "-f", "arios/night", repository.commit(repository.tree(branch.tip()), branch.tip(), "mine")
            )
        while queue:
            queue.advance()
            queue.start_verifications()
            if verifications.open:
                chance.choice(verifications.open).is_running = False

    landed = {each.task.id for each in state.backlog.at_stage("landed")}
    subjects = project.git("log", "--format=%s", "main..arios/night").split()
    assert sorted(subjects) == sorted(landed) + ["mine"] * (seed % 2)
    assert all(map(verifications.is_green, project.git("rev-list", "arios/night").split()))
    for task in set(TASKS) - landed:
        assert state.backlog.tasks[task].stage == "pending"
        assert any(pair <= {task, *landed} for pair in RED_TOGETHER)
