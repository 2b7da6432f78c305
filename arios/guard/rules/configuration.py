"""Rule: the configuration of tests, linters and type checkers stays as it is."""

import posixpath
import re
from collections.abc import Iterator

from arios.guard.change import Change
from arios.guard.config_edits import narrows
from arios.guard.edit import Edit
from arios.guard.mixed_files import changed_parts
from arios.guard.test_edits import Nature, nature_of
from arios.guard.violation import Violation
from arios.guard.weighing import Suspect
from arios.project.ecosystem import linter_names

_PURPOSES = {"test_config": "the tests", "lint_config": "a linter or type checker"}


def suspects(change: Change) -> Iterator[Suspect]:
    for edit in () if change.starts_from_nothing else change.edits:
        parts = changed_parts(edit)
        kind = change.kind(edit)
        if not kind and parts is None and (edit.path in change.scripts.configs or _is_setup_file(change, edit)):
            kind = "lint_config" if _is_about_lint(edit.name) else "test_config"
        if kind in _PURPOSES:
            message = f"{edit.path}, which configures {_PURPOSES[kind]}, was {edit.verb}"
            yield Suspect(edit, _nature(edit), Violation(kind, message, edit.path))
        for part in parts or ():
            rule = "lint_config" if _is_about_lint(part.name) else "test_config"
            nature = Nature.NEUTERS if part.narrows else Nature.CONFIGURES
            yield Suspect(edit, nature, Violation(rule, f"`{part.name}` in {edit.path} was {part.verb}", edit.path))
        if kind == "test" and edit.language:
            hook = re.compile(edit.language.global_hooks, re.M)
            for name in set(hook.findall(edit.new)) - set(hook.findall(edit.old)):
                message = f"{edit.path} adds `{name}`, which runs around every test"
                yield Suspect(edit, Nature.CONFIGURES, Violation("test_config", message, edit.path))


def _nature(edit: Edit) -> Nature:
    is_settings = not edit.language or re.search(r"config|rc\.", edit.name)
    if is_settings or edit.is_link:
        return Nature.NEUTERS if "ignore" in edit.name or narrows(edit.old, edit.new) else Nature.CONFIGURES
    # Code that sets tests up, such as conftest.py, may gain fixtures and rows as a test file gains tests.
    nature = nature_of(edit.old_source, edit.new_source)
    return Nature.EXTENDS if nature <= Nature.EXTENDS else max(nature, Nature.CONFIGURES)


def _is_about_lint(name: str) -> bool:
    return "lint" in name or not linter_names().isdisjoint(re.split(r"[\W_]", name))


def _is_setup_file(change: Change, edit: Edit) -> bool:
    """Whether a runner's configuration loads it before the tests."""
    if not edit.language or not edit.language.setup_files:
        return False
    loaded = edit.language.setup_files(change.before, posixpath.dirname(edit.path))
    return not {edit.path, posixpath.splitext(edit.path)[0]}.isdisjoint(loaded)
