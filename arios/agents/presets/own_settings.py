"""Reads a CLI's own settings files, to learn what the user and the project have forbidden it."""

import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from arios.agents.cli_errors import Unusable
from arios.agents.presets.base import Job
from arios.project.manifests import Document, read_json, read_toml, read_yaml

_READERS = {".toml": read_toml, ".yml": read_yaml, ".md": read_yaml}
_LARGEST = 4 << 20


def read_settings(path: Path, prepare: Callable[[str], str] = str) -> Document:
    """Empty if there is no such file. One that can't be read may hold restrictions, so it blocks the call."""
    document = _READERS.get(path.suffix, read_json)(prepare(read_text(path)))
    if document is None:
        raise Unusable(f"has settings that can't be parsed ({path})", "correct that file")
    return document


def read_text(path: Path) -> str:
    try:
        if not path.is_file():
            return ""
        if path.stat().st_size > _LARGEST:
            raise Unusable(f"has a settings file of over 4 MB ({path})", "correct that file")
        return path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise Unusable(f"has settings that can't be read ({path}: {error.strerror})", "correct that file") from error


def require_sandbox_program(job: Job, any_of: Sequence[str]) -> None:
    """For a CLI whose settings demand a sandbox."""
    if not any(shutil.which(name, path=job.environment.get("PATH")) for name in any_of):
        cause = f"can't start its own sandbox, since `{any_of[0]}` is not on PATH"
        raise Unusable(cause, "install it, or turn that sandbox off in the CLI's settings")


def strings(value: Any) -> list[str]:
    """The texts in a list, or the one that stands in place of a list."""
    return [entry for entry in (value if isinstance(value, list) else [value]) if isinstance(entry, str)]


def merged(*layers: Document) -> Document:
    """Tables and lists add up. Of other values, the last wins."""
    whole: Document = {}
    for layer in layers:
        for key, value in layer.items():
            earlier = whole.get(key)
            if isinstance(value, dict):
                whole[key] = merged(earlier if isinstance(earlier, dict) else {}, value)
            elif isinstance(value, list) and isinstance(earlier, list):
                whole[key] = [*earlier, *(entry for entry in value if entry not in earlier)]
            else:
                whole[key] = value
    return whole


def take_option(args: Sequence[str], *flags: str) -> tuple[str | None, list[str]]:
    """The last value that an agent's `args` give to an option, and the other arguments."""
    value = None
    others = []
    words = iter(args)
    for word in words:
        flag, equals, attached = word.partition("=")
        if flag in flags:
            value = attached if equals else next(words, None)
        else:
            others.append(word)
    return value, others
