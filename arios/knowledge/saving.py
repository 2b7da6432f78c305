"""Writes a plan or an export to the file that the user named."""

import json
import os
import shutil
from pathlib import Path
from typing import Any

from arios.schema.errors import InvalidInput, StorageError

_PLAN_SUFFIXES = (".toml", ".yaml", ".yml", ".json")


def check_destination(path: Path) -> None:
    """Refuses what could not be written, before any work is spent on it."""
    target = Path(os.path.realpath(path))
    if os.path.lexists(target) and not os.path.isfile(target):
        raise InvalidInput(f"{path}: is not a regular file; name a file to write")
    folder = next(folder for folder in target.parents if os.path.exists(folder))
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InvalidInput(f"{path}: can't be written, as {folder} is no writable folder; choose another place")


def save_text(path: Path, text: str) -> None:
    """All or nothing. A symlink stays a symlink, and a file keeps its mode."""
    check_destination(path)
    target = Path(os.path.realpath(path))
    aside = target.with_name(f".arios-{os.urandom(4).hex()}.tmp")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with aside.open("x", encoding="utf-8", errors="replace", newline="") as file:
                if target.exists():
                    shutil.copymode(target, aside)
                file.write(text)
                file.flush()
                os.fsync(file.fileno())
            aside.replace(target)
        finally:
            aside.unlink(missing_ok=True)
    except OSError as error:
        raise StorageError(f"{path}: can't be written ({error.strerror}); check the disk and the path") from error


def check_plan_destination(path: Path) -> None:
    if path.suffix.lower() not in _PLAN_SUFFIXES:
        raise InvalidInput(f"{path}: its format is unknown; give it the extension .toml, .yaml or .json")
    check_destination(path)


def plan_text(data: dict[str, Any], path: Path) -> str:
    """`data` in the format of the extension of `path`."""
    as_json = json.dumps(data, indent=2, ensure_ascii=False) + "\n"
    if path.suffix.lower() == ".json":
        return as_json
    if path.suffix.lower() != ".toml":
        import yaml

        return yaml.safe_dump(data, sort_keys=False, allow_unicode=True, width=120)
    import tomli_w

    try:
        # A multi-line string would lose its carriage returns.
        return tomli_w.dumps(data, multiline_strings="\\r" not in as_json)
    except TypeError:
        raise InvalidInput("the plan holds a null, which TOML can't; leave it out, or save as .json") from None
