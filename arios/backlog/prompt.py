"""What a task's agent is told."""

import re

from arios.journal.task_state import BacklogState, TaskState
from arios.loading.problems import shorten
from arios.schema.backlog import Backlog

_MOST_EARLIER_TASKS = 20
_MOST_FILES = 8
_ONLY_CHECKS = re.compile(
    r"(?i)\W*+(?:(?:manually|finally|final|double)[ ,-]++)?"
    r"(?:(?:re-?)?(?:run|verify|check|confirm)(?::|\s|$)"
    r"|checkpoint\s*+(?:[-:\u2013\u2014]|$)|(?:ensure|make sure) .*\bpass)"
)


def may_change_nothing(title: str) -> bool:
    """Whether the title asks to run, verify or check something."""
    return bool(_ONLY_CHECKS.match(title))


def task_prompt(state: TaskState, backlog: Backlog, night: BacklogState, held: list[TaskState]) -> str:
    """`held` are the tasks whose tests it starts with."""
    task = state.task
    source = f" of the backlog {backlog.path}" if backlog.path else ""
    heading = f"{task.title}\n\n(It stands under: {task.section})" if task.section else task.title
    sections = {
        f"Your task: {task.id}{source}": f"{heading}\n\n{task.details}".strip(),
        "How to work": (
            "Do this task and no other. Nobody is there to ask, so decide as the project's authors would. "
            "Don't commit, and don't mark the task done: arios does both once the checks pass. "
            "End with a sentence or two on what you did, which later tasks will read."
        ),
        "Why this is a second try": state.redo_reason,
        "What earlier tasks did": _listed([_what_it_did(each) for each in night.landed[-_MOST_EARLIER_TASKS:]]),
        "Tests that earlier tasks wrote, which fail until their code exists": _listed(
            [_what_it_did(each) for each in held[-_MOST_EARLIER_TASKS:]]
        ),
        "Earlier tasks that failed, whose work is not here": _listed(
            [each.task.title for each in night.at_stage("failed")[-_MOST_EARLIER_TASKS:]]
        ),
        "Context that all tasks share": backlog.context,
    }
    return "\n\n".join(f"# {title}\n\n{text}" for title, text in sections.items() if text)


def _what_it_did(state: TaskState) -> str:
    outcome = state.outcome
    files = ", ".join(outcome.files[:_MOST_FILES]) + (", ..." if len(outcome.files) > _MOST_FILES else "")
    return f"{state.task.title} ({files or 'no file changed'}). {shorten(outcome.summary, 300)}".strip()


def _listed(items: list[str]) -> str:
    return "\n".join(f"- {item}" for item in items)
