"""One task of a JSON backlog, whose keys are spelt in many ways."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from arios.importers.backlogs.edits import Edit
from arios.loading.problems import KeyPath

_DONE_FLAGS = ("passes", "passed", "complete", "completed", "done", "implemented")
_DONE_WORDS = {"done", "complete", "completed", "passed", "passing", "finished", "closed", "true", "yes"}
_HOLD_WORDS = {"deferred", "cancelled", "canceled", "skipped", "review"}
_NEEDS = ("dependson", "dependencies", "blockedby", "deps")
_PRIORITY_WORDS = {"critical": 0, "highest": 0, "high": 1, "medium": 2, "low": 3}
_BOOKKEEPING = {"id", "priority", "status", "started", "updatedat", "createdat", "parentid", *_NEEDS}

Places = Mapping[KeyPath, tuple[int, str]]
"""The offset and the first token of each value in the file."""


@dataclass(frozen=True)
class Item:
    path: KeyPath
    fields: Mapping[str, object]

    def key(self, *names: str) -> str | None:
        """Return the first of `names` that the item has, as the file spells it."""
        spellings = {_plain(key): key for key in self.fields}
        return next((spellings[name] for name in names if name in spellings), None)

    def text(self, *names: str) -> str:
        values = (self.fields.get(self.key(name) or "") for name in names)
        return next((_spelt(value) for value in values if isinstance(value, str | int | float) and value != ""), "")

    def items(self, key: str) -> list["Item"]:
        return items_in((*self.path, key), self.fields.get(key))

    @property
    def flag(self) -> str | None:
        """The key that says whether it is done. A key such as "done" may instead hold what must be true at the end."""
        keys = filter(None, map(self.key, _DONE_FLAGS))
        return next((key for key in keys if _is_one_word(self.fields[key])), None)

    @property
    def is_done(self) -> bool:
        return self.text(_plain(self.flag or ""), "status").lower() in _DONE_WORDS

    @property
    def on_hold(self) -> str:
        status = self.text("status").lower()
        return status if status in _HOLD_WORDS and not self.is_done else ""

    @property
    def declares_needs(self) -> bool:
        return self.key(*_NEEDS) is not None

    @property
    def needs(self) -> list[str]:
        value = self.fields.get(self.key(*_NEEDS) or "")
        names = value if isinstance(value, list) else _spelt(value or "").split(",")
        return list(filter(None, map(_spelt, names)))

    @property
    def rank(self) -> int | None:
        """The priority, if it is a number."""
        written = self.text("priority")
        return int(written) if written.isdecimal() and len(written) < 10 else None

    @property
    def priority(self) -> int:
        if self.rank is not None:
            return self.rank
        return _PRIORITY_WORDS.get(self.text("priority").lower(), _PRIORITY_WORDS["medium"])

    def details(self, without: Collection[str | None]) -> str:
        """Return every field that tells of the work, so that none is lost whatever its name."""
        told = {key: value for key, value in self.fields.items() if key not in (*without, self.flag)}
        return describe({key: value for key, value in told.items() if _plain(key) not in _BOOKKEEPING})

    def marks(self, places: Places, when_absent: str) -> list[Edit]:
        """Return the edits that mark it done, in the file's own way. `when_absent` is the member to add otherwise."""
        edits = []
        for key, new in ((self.flag, "true"), (self.key("status"), '"done"')):
            if key and not isinstance(self.fields[key], dict | list):
                offset, old = places[(*self.path, key)]
                edits.append(Edit(offset, old, new))
        if edits or self.key("status", "passes") or not self.fields:
            return edits
        return [Edit(places[self.path][0], "{", f"{{{when_absent},")]


def items_in(path: KeyPath, value: object) -> list[Item]:
    members = value if isinstance(value, list) else []
    return [Item((*path, index), member) for index, member in enumerate(members) if isinstance(member, dict)]


def describe(fields: Mapping[str, object]) -> str:
    return "\n\n".join(f"{key}:{_as_text(value)}" for key, value in fields.items() if value)


def _as_text(value: object) -> str:
    if isinstance(value, list):
        return "".join(f"\n-{_as_text(member)}" for member in value)
    return f" {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"


def _spelt(value: object) -> str:
    """Some programs write the number 2 as 2.0, which must name the same task or priority."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def _is_one_word(value: object) -> bool:
    return not isinstance(value, dict | list) and " " not in _spelt(value)


def _plain(key: str) -> str:
    return key.replace("_", "").replace("-", "").lower()
