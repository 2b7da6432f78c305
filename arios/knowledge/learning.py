"""Turns the end of a run into learnings, trust and records."""

from collections.abc import Iterator
from typing import Any

from arios.knowledge.base import KnowledgeBase
from arios.knowledge.failures import FailedPart, failed_parts, recorded_action
from arios.knowledge.items import Item, adjust_trust, clip, digest, learnings_of, new_item, trust_of
from arios.knowledge.plans import describe_step, learn_plan_secrets, plan_digest, task_key, task_of
from arios.knowledge.run_stats import counted_events, record_ending
from arios.knowledge.skills import record_skill_run
from arios.knowledge.store import Entry
from arios.schema.base import now
from arios.schema.plan import Plan, Step
from arios.schema.report import Report
from arios.schema.results import CheckpointResult

MOST_LEARNINGS = 20
MOST_LESSONS = 2000
RELATED = 3

_LONGEST_TASK = 1000
_LONGEST_APPROACH = 1000


def learn_from_run(knowledge: KnowledgeBase, plan: Plan, report: Report) -> list[str]:
    """Learns from a green or red end, counting nothing twice after a resume. Returns a line for each thing learned."""
    learn_plan_secrets(knowledge.redactor, plan)
    return _Learner(knowledge, plan, report).learn()


class _Learner:
    def __init__(self, knowledge: KnowledgeBase, plan: Plan, report: Report) -> None:
        self.knowledge = knowledge
        self.store = knowledge.store
        self.plan = plan
        self.report = report
        self.task = knowledge.redactor.text(task_of(plan, report))
        self.task_key = task_key(self.task)
        self.failed = [] if report.success else list(failed_parts(plan, report, self.task, knowledge.redactor))
        passed = {result.id for result in report.steps if result.status == "passed"}
        self.passed = {step.id: step for step in plan.iter_steps() if step.id in passed}

    def learn(self) -> list[str]:
        run_id = self.report.run_id or ""
        counted = counted_events(self.store, run_id)
        ending = digest([self.report.success, [part.event for part in self.failed]])
        if ending in counted:
            return [_failure_line(part, self.store.get(part.item_id)) for part in self.failed]
        # Searching may load a model, which must not happen while other writers wait.
        related = {part.event: self._related(part) for part in self.failed if part.event not in counted}
        plan = plan_digest(self.plan, self.task)
        with self.store.writing():
            confirmed = self._confirmed_items()
            lines = list(self._credit(confirmed, counted))
            for part in self.failed:
                if part.event in related:
                    self._blame(part, related[part.event])
                lines.append(_failure_line(part, self.store.get(part.item_id)))
            lines += record_skill_run(self.store, plan, self.report.success)
            events = {ending, *related, *(f"passed {item_id}" for item_id in confirmed)}
            record_ending(self.store, run_id, self.task_key, plan, self.report.success, events - counted)
        return lines

    def _related(self, part: FailedPart) -> list[dict[str, Any]]:
        """The nearest other items. `relevant` tells those that bear on the failure from those that are merely next."""
        text = "\n".join([part.headline, *part.commands, part.error, self.task])
        own = self.store.get(part.item_id)
        relevant = self.knowledge.search.relevant(text, RELATED + 1)
        near = self.knowledge.search.find(f"{own.item['description'] if own else ''} {text}", RELATED + 1)
        latest = self.store.entries(order=f"touched DESC LIMIT {RELATED + 1}")
        others = {entry.id: entry for entry in [*relevant, *near, *latest] if entry.id != part.item_id}
        return [
            {
                "knowledge_id": entry.id,
                "description": clip(entry.item["description"], 200),
                "relevant": entry in relevant,
            }
            for entry in list(others.values())[:RELATED]
        ]

    def _blame(self, part: FailedPart, related: list[dict[str, Any]]) -> None:
        description = clip(f"{part.title} of the task: {self.task}", 300)
        entry = self.store.get(part.item_id) or Entry(new_item(part.item_id, description, part.commands), "lesson")
        learning = {
            "task": self.task[:_LONGEST_TASK],
            "step_num": part.step_num,
            "original_action": part.action,
            "original_error": part.error,
            "recovery_approach": None,
            "related_docs": related,
            "timestamp": now(),
            "run_id": self.report.run_id,
            "subject": part.subject,
            "fingerprint": part.fingerprint,
            "count": 1,
        }
        _attach(entry.item, learning)
        adjust_trust(entry.item, worked=False)
        self.store.put(entry)
        self.store.query("REPLACE INTO task_items SELECT ?, number FROM items WHERE id = ?", self.task_key, entry.id)
        self.store.keep_latest(MOST_LESSONS, "kind = 'lesson'")

    def _confirmed_items(self) -> dict[str, list[Step]]:
        """The items that passing steps cite. A step before a red checkpoint has proved nothing."""
        doubted = {result.phase for result in self.report.checkpoints if not result.passed}
        blamed = {part.item_id for part in self.failed}
        citing: dict[str, list[Step]] = {}
        for phase in self.plan.phases:
            for step in phase.steps if not doubted & {phase.id, None} else []:
                if step.kb_source and step.kb_source not in blamed and step.id in self.passed:
                    citing.setdefault(step.kb_source, []).append(step)
        return citing

    def _credit(self, confirmed: dict[str, list[Step]], counted: set[str]) -> Iterator[str]:
        """Raises the trust of what worked, and says in each open learning what got past it."""
        of_task = self.store.entries("number IN (SELECT number FROM task_items WHERE task = ?)", self.task_key)
        cited = filter(None, map(self.store.get, confirmed))
        for entry in {entry.id: entry for entry in [*of_task, *cited]}.values():
            trust = trust_of(entry.item)
            solved = None
            for learning in learnings_of(entry.item):
                if _is_open(learning) and (approach := self._approach(learning, confirmed.get(entry.id, []))):
                    solved = learning["recovery_approach"] = clip(approach, _LONGEST_APPROACH)
            is_newly_confirmed = entry.id in confirmed and f"passed {entry.id}" not in counted
            # A lesson stands for a step or checkpoint of this task, which no plan needs to cite.
            is_overcome = entry.kind == "lesson" and entry.id not in confirmed and self.report.success
            if trust < 1 and (is_newly_confirmed or is_overcome):
                adjust_trust(entry.item, worked=True)
            if solved or trust != trust_of(entry.item):
                self.store.put(entry)
            if solved:
                yield f"Recorded in {entry.id} what worked: {clip(solved, 200)}"

    def _approach(self, learning: dict[str, Any], citing: list[Step]) -> str | None:
        """How this run got past the failure that `learning` records, if it did."""
        subject = learning.get("subject")
        is_this_task = task_key(str(learning.get("task"))) == task_key(self.task[:_LONGEST_TASK])
        if is_this_task:
            if any(part.subject == subject for part in self.failed):
                return None
            for result in self.report.checkpoints:
                if subject == f"checkpoint {result.name}":
                    return self._checkpoint_approach(result)
            step = self.passed.get(str(subject).removeprefix("step "))
            # An id like step-2 is only a position: in a new plan it may be another step altogether.
            if step and (step.id != f"step-{learning.get('step_num')}" or self._is_same(step, learning)):
                return self._step_approach(step, learning)
        if citing:
            return f"Passed with: {self._describe(citing)}"
        if is_this_task and self.report.success:
            return f"The task succeeded with: {self._describe(list(self.passed.values()))}"
        return None

    def _is_same(self, step: Step, learning: dict[str, Any]) -> bool:
        return learning.get("original_action") == recorded_action(step, self.knowledge.redactor)

    def _step_approach(self, step: Step, learning: dict[str, Any]) -> str:
        if not self._is_same(step, learning):
            return f"Passed once changed to: {self._describe([step])}"
        steps = list(self.passed.values())
        before = steps[: steps.index(step)][-5:]
        after = f", after: {self._describe(before)}" if before else ", unchanged"
        return f"The same step ({self._describe([step])}) passed later{after}"

    def _checkpoint_approach(self, result: CheckpointResult) -> str:
        if result.recovery and result.recovery.fixed:
            useful = [attempt for attempt in result.attempts if attempt.outcome in ("fixed", "progress")]
            return " ".join(
                f"Repaired by {attempt.agent}: {clip(attempt.diagnosis, 400)}"
                + (f" (changed {', '.join(attempt.changed_files[:10])})" if attempt.changed_files else "")
                for attempt in useful
            )
        if result.flaky:
            return "Passed when rerun unchanged, so it is flaky."
        if self.passed:
            return f"Passed after: {self._describe(list(self.passed.values()))}"
        return "Passed after a change made outside arios."

    def _describe(self, steps: list[Step]) -> str:
        return "; ".join(describe_step(step, self.knowledge.redactor) for step in steps[:50])


def _is_open(learning: object) -> bool:
    """Whether it records a failure that no run has got past yet."""
    return isinstance(learning, dict) and "original_error" in learning and not learning.get("recovery_approach")


def _attach(item: Item, learning: dict[str, Any]) -> None:
    """Adds `learning` as the newest, in place of its last repeat. Only learnings that arios made are ever dropped."""
    learnings = list(learnings_of(item))
    own = [known for known in learnings if isinstance(known, dict) and "fingerprint" in known]
    repeat = next((known for known in own if known["fingerprint"] == learning["fingerprint"]), None)
    if repeat:
        count = repeat.get("count")
        learning["count"] += count if isinstance(count, int) else 1
        learning["recovery_approach"] = repeat.get("recovery_approach")
    dropped = [repeat] if repeat else own[: max(0, len(own) + 1 - MOST_LEARNINGS)]
    item["kb_learnings"] = [*(known for known in learnings if known not in dropped), learning]


def _failure_line(part: FailedPart, entry: Entry | None) -> str:
    where = f" Recorded in {entry.id}, whose trust is now {trust_of(entry.item):.2f}." if entry else ""
    return f"{part.title} failed: {part.headline.rstrip('.')}.{where}"
