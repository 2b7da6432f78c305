"""The knowledge base of one project. Whatever needs pydantic is imported on use, so that a search starts quickly."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from arios.knowledge.items import clip
from arios.knowledge.search import Search
from arios.knowledge.store import Entry, Store
from arios.schema.errors import InvalidInput

if TYPE_CHECKING:
    from arios.knowledge.fixes import FixMemory
    from arios.process.redaction import Redactor
    from arios.schema.protocol import Learning

DEBUG_ITEMS = 4
DEBUG_BYTES = 6_000
PLAN_ITEMS = 6
PLAN_BYTES = 14_000


class KnowledgeBase:
    """`notify` hears when search falls back to keywords. `redactor` should be the run's, which knows its secrets."""

    def __init__(
        self, state_dir: Path, notify: Callable[[str], None] | None = None, redactor: "Redactor | None" = None
    ) -> None:
        self.store = Store(state_dir)
        self.search = Search(self.store, notify)
        self._redactor = redactor

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.store.close()

    @cached_property
    def redactor(self) -> "Redactor":
        from arios.process.redaction import Redactor

        return self._redactor or Redactor()

    @cached_property
    def fixes(self) -> "FixMemory":
        from arios.knowledge.fixes import FixMemory

        return FixMemory(self.store, self.redactor)

    def require(self, knowledge_id: str) -> Entry:
        if entry := self.store.get(knowledge_id):
            return entry
        nearest = [f"did you mean `{entry.id}`? " for entry in self.search.find(knowledge_id, 1, keywords_only=True)]
        raise InvalidInput(
            f"no item `{clip(knowledge_id, 80)}`; {''.join(nearest)}`arios knowledge list` shows them all"
        )

    def forget(self, knowledge_id: str) -> Entry:
        entry = self.require(knowledge_id)
        with self.store.writing():
            self.store.delete("id = ?", entry.id)
        return entry

    def learnings_for(self, text: str) -> "list[Learning]":
        """The few items that bear on a failure, for a debug prompt."""
        from arios.knowledge.prompt_items import as_learnings

        return as_learnings(self.search.relevant(text, DEBUG_ITEMS), DEBUG_BYTES, self.redactor)

    def learnings_for_task(self, task: str) -> "list[Learning]":
        """For a planning prompt: the items at which this very task last failed, then the best matches."""
        from arios.knowledge.plans import task_key
        from arios.knowledge.prompt_items import as_learnings

        of_task = "number IN (SELECT number FROM task_items WHERE task = ?)"
        failed_at = self.store.entries(of_task, task_key(self.redactor.text(task)), order="touched DESC")
        entries = [*failed_at[: PLAN_ITEMS // 2], *self.search.relevant(task, PLAN_ITEMS)]
        distinct = list({entry.id: entry for entry in entries}.values())
        return as_learnings(distinct[:PLAN_ITEMS], PLAN_BYTES, self.redactor)
