"""The runs that `arios work` has others carry out: a task, or a verification of one commit."""

from arios.backlog.prompt import may_change_nothing
from arios.loading.references import DEFAULT_AGENT
from arios.loading.templates import escape
from arios.schema.backlog import Task
from arios.schema.base import Model, Record
from arios.schema.config import ExecutionPolicy
from arios.schema.definition import Base, RunDefinition
from arios.schema.plan import Step
from arios.schema.results import Verification
from arios.schema.tasks import TaskOutcome

STEP_ID = "task"

# These say how the whole run ends, and are not for its parts.
_OWN_OPTIONS = {"require_verified": False, "commit": False, "report_dir": None, "notify": None, "jobs": None}


class Order(Model):
    """All that a process needs to carry out one run, besides a clone that has `definition.start_commit`."""

    definition: RunDefinition
    untouched: tuple[str, ...] = ()
    """Files whose edits by an agent are dropped, since arios marks tasks done in them."""


class Answer(Record):
    outcome: TaskOutcome
    verification: Verification | None = None
    """The last results of the checks, which spare the next task a run of them."""


def task_order(night: RunDefinition, task: Task, prompt: str) -> Order:
    """Return the order to do one task. `night` is the result of `part_definition`."""
    assert night.backlog
    step = Step(id=STEP_ID, agent=DEFAULT_AGENT, input=escape(prompt), description=task.title)
    phase = night.plan.phases[0].model_copy(update={"steps": [step]})
    update = {
        "command": "execute",
        "plan": night.plan.model_copy(update={"name": f"task {task.id}", "phases": [phase]}),
        "backlog": None,
        "task": task.title,
        "task_id": task.id,
        "judged_as_task": True,
        "may_change_nothing": may_change_nothing(task.title),
    }
    marked = task.summary_file or night.backlog.path
    is_asked_for = marked and not task.summary_file and marked.rpartition("/")[2] in f"{task.title}\n{task.details}"
    return Order(definition=night.model_copy(update=update), untouched=(marked,) if marked and not is_asked_for else ())


def verification_order(night: RunDefinition) -> Order:
    """Return the order to verify a commit. It is a recovery without attempts, so that a flake is rerun."""
    recovery = night.settings.recovery.model_copy(update={"max_attempts": 0, "bisect_time": 0})
    settings = night.settings.model_copy(update={"recovery": recovery, "reviewer": None})
    # Hidden checks may be there for a task that is still to do, so they don't judge the starting point.
    is_start = night.base and night.base.commit == night.start_commit
    update = {"command": "recover", "backlog": None, "settings": settings, "hidden": [] if is_start else night.hidden}
    return Order(definition=night.model_copy(update=update))


def part_definition(
    night: RunDefinition, run_id: str, commit: str, base: str, max_cost: float | None, max_time: float | None
) -> RunDefinition:
    """Return the run's definition for a part of it, which works at `commit` and is compared with `base`."""
    budget = night.settings.budget.model_copy(update={"max_cost_usd": max_cost, "max_time": max_time})
    policy = ExecutionPolicy.model_validate({**night.settings.policy.model_dump(), "rollback_on_failure": False})
    # What broke the checks in a task is the task's own work.
    recovery = night.settings.recovery.model_copy(update={"revert": False})
    settings = night.settings.model_copy(
        update={"budget": budget, "policy": policy, "recovery": recovery, "notify": None}
    )
    options = night.options.model_copy(update={**_OWN_OPTIONS, "keep_changes": True, "no_input": True})
    compared_with = Base(name=base[:10], commit=base, forgives_unloaded=True)
    update = {"part_of": run_id, "start_commit": commit, "base": compared_with}
    return night.model_copy(update={**update, "settings": settings, "options": options})
