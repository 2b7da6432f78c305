"""Plans that a person approved after a green run, kept for reuse."""

from collections.abc import Collection
from typing import Any

from arios.knowledge.base import KnowledgeBase
from arios.knowledge.items import SKILL, make_id, new_item, record_use
from arios.knowledge.plans import describe_step, learn_plan_secrets, plan_data, plan_digest, task_key, task_of
from arios.knowledge.run_stats import run_that_failed
from arios.knowledge.store import Entry, Store
from arios.schema.errors import InvalidInput
from arios.schema.plan import Plan
from arios.schema.report import Report

_LISTED_STEPS = 50


def approve(knowledge: KnowledgeBase, plan: Plan, report: Report, variables: Collection[str] = ()) -> Entry:
    """Makes the plan of a green run the skill for its task, in place of any earlier one.

    `variables` names those that the run had. Their values are not kept, as they may be secret or for that run alone.
    """
    if not report.success:
        raise InvalidInput(
            f"run {report.run_id} is {report.status}, and only a green run can be approved; fix and rerun"
        )
    steps = list(plan.iter_steps())
    if not steps:
        raise InvalidInput(f"run {report.run_id} has no steps to reuse; approve a run of `arios execute`")
    store = knowledge.store
    redactor = knowledge.redactor
    learn_plan_secrets(redactor, plan)
    task = redactor.text(task_of(plan, report))
    exact = plan_data(plan)
    shareable = redactor.document(exact)
    digest = plan_digest(plan, task)
    record = {
        "task": task,
        "plan": shareable,
        "replayable": shareable == exact,
        "plan_digest": digest,
        "variables": sorted(set(variables) - set(plan.vars)),
        "run_id": report.run_id,
    }
    key = task_key(task)
    item = new_item(
        make_id("skill", task, key), task, [describe_step(step, redactor) for step in steps[:_LISTED_STEPS]]
    )
    with store.writing():
        if failed := run_that_failed(store, digest):
            raise InvalidInput(f"this plan has since failed, in run {failed}; run it to a green end, then approve it")
        known = store.get(item["knowledge_id"])
        if known and known.kind == "skill" and known.item[SKILL].get("plan_digest") == digest:
            item = known.item | {"action_sequence": item["action_sequence"]}
        item[SKILL] = {"successes": 1, "failures": 0} | item.get(SKILL, {}) | record | {"failures_in_a_row": 0}
        entry = Entry(item, "skill", key, exact)
        store.put(entry)
    return entry


def skills_for(knowledge: KnowledgeBase, task: str) -> list[Entry]:
    """Latest first. Only those with `runnable` are trusted."""
    key = task_key(knowledge.redactor.text(task))
    return knowledge.store.entries("kind = 'skill' AND lookup = ?", key, order="touched DESC")


def record_skill_run(store: Store, digest: str, green: bool) -> list[str]:
    """Updates the record of each skill whose plan has just run."""
    lines = []
    for entry in store.entries(f"kind = 'skill' AND json_extract(document, '$.{SKILL}.plan_digest') = ?", digest):
        record_use(entry.item, SKILL, green)
        store.put(entry)
        record: dict[str, Any] = entry.item[SKILL]
        tally = f"successes: {record.get('successes', 0)}, failures: {record.get('failures', 0)}"
        outcome = "worked again" if green else "failed, and won't be reused until its plan passes again"
        lines.append(f"Skill {entry.id} {outcome} ({tally}).")
    return lines
