"""Items, plans and reports for tests of the knowledge base."""

import json
from itertools import count

from arios.knowledge.catalog import read_catalog
from arios.knowledge.exchange import import_items
from arios.knowledge.learning import learn_from_run
from arios.schema.plan import Plan
from arios.schema.report import Report, StepResult, StepTry

_RUNS = count(1)


def item(knowledge_id, description="", **more):
    return {"knowledge_id": knowledge_id, "description": description, **more}


def load(knowledge, items, trust=False):
    """Imports by way of a file, as the command does."""
    file = knowledge.store.path.parent.with_suffix(".json")
    file.write_text(json.dumps(items))
    return import_items(knowledge, read_catalog(file), trust)


def stored(knowledge, knowledge_id):
    return knowledge.require(knowledge_id).item


def plan_of(*steps, task="ship it", **more):
    return Plan.model_validate({"task": task, "steps": list(steps), **more})


def report_of(plan, failing=None, output="boom", checkpoints=(), run_id=None, tries=1):
    """The report of a run that passed each step before `failing`."""
    steps, status = [], "passed"
    for step in plan.iter_steps():
        if step.id == failing:
            attempts = [StepTry(started_at="")] * tries
            failure = {"error": "exited with 1", "output": output, "tries": attempts}
            steps.append(StepResult(id=step.id, phase="main", status="failed", **failure))
            status = "pending"
        else:
            steps.append(StepResult(id=step.id, phase="main", status=status))
    green = not failing and all(result.passed for result in checkpoints)
    return Report(
        run_id=run_id or f"run-{next(_RUNS)}",
        command="execute",
        status="passed" if green else "failed",
        exit_code=0 if green else 1,
        steps=steps,
        checkpoints=list(checkpoints),
    )


def run(knowledge, plan, failing=None, **how):
    return learn_from_run(knowledge, plan, report_of(plan, failing, **how))
