"""One change, with all that the rules need to judge it."""

from dataclasses import dataclass
from functools import cached_property

from arios.recovery.guard.complaints import Complaints
from arios.recovery.guard.definitions import count_tests
from arios.recovery.guard.layout import Kind, Layout, is_installed
from arios.recovery.guard.reach import Reach
from arios.recovery.guard.trees import Edit, Tree, lives_on_in


@dataclass(frozen=True)
class Review:
    before: Tree
    after: Tree
    edits: list[Edit]  # those to judge
    layout: Layout
    reach: Reach
    complaints: Complaints
    allow_test_edits: bool

    def kind(self, edit: Edit) -> Kind | None:
        return self.layout.kind(edit.path, self.after if edit.added else self.before)

    @cached_property
    def code(self) -> list[Edit]:
        return [edit for edit in self.edits if edit.language]

    @cached_property
    def new_tests(self) -> int:
        grown = (count_tests(edit.new, edit.language) - count_tests(edit.old, edit.language) for edit in self.code)
        return max(0, sum(grown))

    def was_moved(self, edit: Edit) -> bool:
        """Whether what the file held is now in other files of its language."""
        others = [other for other in self.edits if other is not edit and not other.deleted]
        return lives_on_in(edit.old, [other.new for other in others if other.language == edit.language])

    def is_generated(self, path: str) -> bool:
        """Output of a tool, rather than anybody's work."""
        if not self.layout.is_built(path):
            return is_installed(path)
        return path not in self.before.files or path in self.before.uncommitted
