"""The one view of a run, from which the terminal, Markdown, the list of runs and the pages are rendered.

It answers four questions, and tells each fact once:

- Did it pass? `state`, `tone`, `verdict` and `meaning`.
- What failed, and why? `cause` in one line; `culprits`, `questions`, `errors` and `failed` in full.
- What state is the tree in? `tree`.
- What do I type next? `next_step`, and `other_ways`.

Its texts are plain, apart from `code spans`. They may hold what commands and agents wrote, so renderers escape them.
"""

import re
from functools import cached_property
from typing import Literal

from arios.reports import verdict as words
from arios.reports.failed_parts import FailedPart, as_cause, failed_parts, first_failure, first_of
from arios.reports.problems import blame, remedies
from arios.schema.report import NextStep, Report, TaskResult, TreeState
from arios.schema.results import CulpritHunk, Failure

State = Literal[
    "passed",
    "recovered",
    "flaky",
    "needs review",
    "fix found",
    "waiting",
    "blocked",
    "stopped",
    "killed",
    "running",
    "failed",
    "invalid",
    "error",
]
Tone = Literal["good", "notable", "bad"]

_NO_BACKLOG = "tasks"
"""The name of a run whose tasks were given with --task."""
_NEED_A_PERSON = ("needs review", "fix found", "waiting", "blocked", "killed", "error")
_RESTATES_A_FAILURE = (
    r"(?:Step .+? failed: |Checkpoint .+? (?:failed\.$|is still red|is red\. |failed and then passed))"
)


class View:
    def __init__(self, report: Report) -> None:
        self.report = report

    @cached_property
    def state(self) -> State:
        """What the run looks like to a person. It tells apart the ends that share a `status`."""
        report = self.report
        if report.needs_review:
            return "needs review"
        if words.found_fix(report):
            return "fix found"
        if report.reason == "approval":
            return "waiting"
        if report.status == "interrupted":
            return "killed" if words.was_killed(report) else "stopped"
        return report.status

    @property
    def tone(self) -> Tone:
        if self.state in ("passed", "recovered"):
            return "good"
        return "bad" if self.state in ("failed", "invalid", "error") else "notable"

    @property
    def verdict(self) -> str:
        """The status and reason as programs see them, such as "failed (exhausted)"."""
        return words.verdict(self.report)

    @cached_property
    def meaning(self) -> str:
        """The verdict in a sentence or two."""
        return words.meaning(self.report)

    @property
    def figures(self) -> list[str]:
        return words.facts(self.report)

    @property
    def task(self) -> str:
        """What the run was asked to do, in one line: its task, or else its plan, backlog or checkpoint."""
        report = self.report
        if len(report.tasks) == 1 or (report.tasks and report.name == _NO_BACKLOG):
            return first_of([task.title for task in report.tasks])
        return as_cause(report.task or report.name)

    @property
    def needs_person(self) -> bool:
        """Whether the run waits for a decision: an approval, a review, a patch to take or a tree to put in order."""
        if self.report.applied:
            return False
        has_task_to_review = self.state != "running" and any(task.status == "review" for task in self.report.tasks)
        return self.state in _NEED_A_PERSON or self._has_change_to_take or has_task_to_review

    @property
    def _has_change_to_take(self) -> bool:
        return self.report.success and bool(self.report.patch_path)

    @cached_property
    def cause(self) -> str:
        """Why the run ended as it did, in one line. It is empty for a plain pass."""
        return as_cause(self._cause())

    @cached_property
    def culprits(self) -> list[str]:
        """For each checkpoint whose cause was found, the change that broke it."""
        return list(dict.fromkeys(blame(one.culprit, one.name) for one in self.report.checkpoints if one.culprit))

    @property
    def culprit_hunks(self) -> list[CulpritHunk]:
        """Those of the culprit's places whose text is known."""
        culprits = (result.culprit for result in self.report.checkpoints if result.culprit)
        return list(dict.fromkeys(hunk for culprit in culprits for hunk in culprit.hunks if hunk.text))

    @property
    def culprit_notes(self) -> list[str]:
        """Why the search for a red checkpoint's cause found none, or what it left open."""
        notes = (result.culprit_note for result in self.report.checkpoints if not result.passed)
        return list(dict.fromkeys(filter(None, notes)))

    @property
    def repaired_failures(self) -> list[Failure]:
        """What failed before the repairs. A failure that has no place goes by its check."""
        return [
            failure if failure.file or failure.test else failure.model_copy(update={"test": f"check {failure.check}"})
            for failure in words.repaired(self.report)
        ]

    @property
    def repaired(self) -> str:
        """The same in one line."""
        return first_failure(self.repaired_failures) if self.repaired_failures else ""

    @property
    def questions(self) -> list[str]:
        """What the run waits for a person to approve."""
        return self.report.errors if self.report.reason == "approval" else []

    @cached_property
    def errors(self) -> list[str]:
        """The run's errors that neither the verdict nor `failed` tells already."""
        report = self.report
        if self.questions or self.state in ("killed", "stopped") or words.is_only_a_tally(report):
            return []
        prefix = r"(?:.+?: )?" if words.is_merged(report) else ""
        told = [error for error in report.errors if re.match(prefix + _RESTATES_A_FAILURE, error[:2000])]
        told = told if self.failed or report.reason == "flaky" else []
        told += [error for error in report.errors if report.reason == "unverified" and error in report.unverified]
        return [error for error in report.errors if error not in told]

    @cached_property
    def failed(self) -> list[FailedPart]:
        return failed_parts(self.report)

    @property
    def tree(self) -> TreeState | None:
        return self.report.tree

    @property
    def next_step(self) -> NextStep | None:
        return self.report.next_step

    @property
    def other_ways(self) -> list[str]:
        """The advice beyond the next step and the hints in `failed`."""
        told = (*remedies(self.report), *([self.next_step.text] if self.next_step else []))
        return [advice for advice in self.report.recommendations if not advice.startswith(told)]

    @property
    def unverified(self) -> list[str]:
        return words.other_unverified(self.report)

    def _cause(self) -> str:
        report = self.report
        if self.state == "running":
            return report.activity or self.meaning
        if self.questions:
            return self.questions[0]
        if self.state in ("killed", "stopped"):
            return self._cause_of_stop()
        if report.tasks:
            failed = [f"[{task.id}] {task_cause(task)}" for task in report.tasks if task.status == "failed"]
            return " ".join([self.meaning, *(self.errors or failed)[:1]])
        if report.review and (report.success or report.reason == "unverified") and not self.failed:
            return first_of([str(finding) for finding in report.review])
        if report.applied:
            return "Its change was applied."
        if self.state == "fix found" and self.failed:
            return f"A fix waits for you. It repairs {self.failed[0].cause}"
        if self._has_change_to_take:
            return "A change waits for you." + (f" It repairs {self.repaired}" if self.repaired else "")
        if self.state == "recovered":
            return f"Repaired: {self.repaired or 'a check'}"
        if self.state == "passed":
            return self.meaning if report.known_failures or words.read_only_the_diff(report) else ""
        if self.errors and (report.status != "failed" or report.reason == "budget" or not self.failed):
            return self.errors[0]
        for result in report.checkpoints:
            if result.culprit and not result.passed:
                return blame(result.culprit, result.name)
        if self.failed:
            return self.failed[0].cause
        return self.meaning

    def _cause_of_stop(self) -> str:
        how = "Killed" if self.state == "killed" else "".join(self.report.errors[:1]).rstrip(".") or "Stopped"
        if self.report.tasks:
            return f"{how}. {self.meaning}"
        if step := next((step for step in self.report.steps if step.status == "interrupted"), None):
            return f"{how} during step {step.id}."
        is_repairing = any(result.recovery and not result.passed for result in self.report.checkpoints)
        return f"{how} during a repair." if is_repairing else f"{how} before its end."


def task_cause(task: TaskResult) -> str:
    """Why a task of `arios work` needs a person, in one line."""
    error = task.errors[0] if task.errors else ""
    if task.failures and (not error or re.match(_RESTATES_A_FAILURE, error[:2000])):
        return first_failure(task.failures)
    if task.review:
        return first_of([": ".join(filter(None, [each.location, each.message])) for each in task.review])
    return as_cause(error)
