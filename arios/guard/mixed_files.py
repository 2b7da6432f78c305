"""Compares the parts of a file such as package.json that decide how checks run. The rest may change."""

import json
import re
from typing import NamedTuple

from arios.guard.config_edits import narrows
from arios.guard.edit import Edit
from arios.project.ecosystem import any_ecosystem
from arios.project.manifests import Document


class Part(NamedTuple):
    name: str
    verb: str
    narrows: bool


def changed_parts(edit: Edit) -> list[Part] | None:
    """None if the file is no mixed one."""
    for mixed in any_ecosystem().mixed_files:
        if not re.search(rf"(?:^|/)(?:{mixed.path})$", edit.path):
            continue
        old = mixed.read(edit.old)
        new = mixed.read(edit.new)
        if edit.is_link or new is None:
            # The project's tools may read what arios can't.
            return [Part("every setting", edit.verb if edit.is_link else "left in a form that arios can't read", True)]
        if old is None:
            return _invented(_texts(mixed.parts(new)), edit.old)
        return _differences(_texts(mixed.parts(old)), _texts(mixed.parts(new)), mixed.jobs)
    return None


def _texts(parts: Document) -> dict[str, str]:
    present = {name: value for name, value in parts.items() if value not in (None, {}, [])}
    return {name: json.dumps(value, default=str, sort_keys=True, ensure_ascii=False) for name, value in present.items()}


def _differences(old: dict[str, str], new: dict[str, str], jobs: str) -> list[Part]:
    parts = []
    for name in sorted(name for name in {*old, *new} if old.get(name) != new.get(name)):
        verb = "added" if name not in old else "changed" if name in new else "removed"
        is_narrower = narrows(f"{name}: {old.get(name, '')}", f"{name}: {new.get(name, '')}")
        is_new_job = verb == "added" and re.fullmatch(jobs, name)
        parts.append(Part(name, verb, is_narrower and not is_new_job))
    return parts


def _invented(parts: dict[str, str], broken: str) -> list[Part]:
    """The parts of a fixed file that say something that the broken one didn't."""
    known = _words(broken)
    return [Part(name, "changed", True) for name, text in parts.items() if _words(text.replace(r"\n", " ")) - known]


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))
