"""The change of one file between two trees."""

import posixpath
import stat
from functools import cached_property

from arios.project.ecosystem import Ecosystem, read_source
from arios.project.paths import language_in
from arios.project.source import Source
from arios.project.tree import Tree
from arios.workspace.snapshot_keeper import Change


class Edit:
    def __init__(self, change: Change, before: Tree, after: Tree) -> None:
        self.path = change.path
        self.name = posixpath.basename(change.path)
        self.added = change.kind == "added"
        self.deleted = change.kind == "deleted"
        self.is_link = stat.S_ISLNK(change.new_mode or 0)
        self._change = change
        self._before = before
        self._after = after

    @property
    def old(self) -> str:
        return self._before.text(self.path)

    @property
    def new(self) -> str:
        return self._after.text(self.path)

    @cached_property
    def language(self) -> Ecosystem | None:
        return language_in(self._after if self.added else self._before, self.path)

    @property
    def old_source(self) -> Source:
        return read_source(self.old, self.language)

    @property
    def new_source(self) -> Source:
        return read_source(self.new, self.language)

    @property
    def changes_mode(self) -> bool:
        """Whether the mode changed other than by making the file executable, which never weakens a check."""
        old = self._change.old_mode
        new = self._change.new_mode
        return old is not None and new is not None and new != old | (new & 0o111)

    @property
    def only_made_executable(self) -> bool:
        if self.verb != "edited" or self.changes_mode or self._change.old_mode == self._change.new_mode:
            return False
        return self._before.data(self.path) == self._after.data(self.path)

    @property
    def only_restyles(self) -> bool:
        """Whether it is code of which only layout and comments changed."""
        is_code = self.language and self.verb == "edited" and self.old != self.new
        return bool(is_code) and self.old_source.behaviour() == self.new_source.behaviour()

    @property
    def first_changed_line(self) -> int | None:
        same = posixpath.commonprefix([self.old, self.new])
        return None if self.deleted else same.count("\n") + 1

    @property
    def verb(self) -> str:
        if self.added or self.deleted:
            return self._change.kind
        if self.is_link:
            return "replaced by a symlink"
        return "given another mode" if self.changes_mode and self.old == self.new else "edited"
