"""Reads manifests leniently: a broken one is for the project's own tools to complain about."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from arios.loading.documents import read_document
from arios.schema.errors import InvalidInput


def read_manifest(path: Path) -> dict[str, Any]:
    try:
        return table(read_document(path)) if path.is_file() else {}
    except InvalidInput:
        return {}


def table(value: object, *keys: str) -> dict[str, Any]:
    """The table under those keys, or an empty one."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def strings(value: object) -> Iterator[str]:
    """Every string among the values, at any depth."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings(item)


def upward(folder: Path, root: Path) -> list[Path]:
    return [folder, *(parent for parent in folder.parents if parent.is_relative_to(root))]


def workspace_members(folder: Path) -> list[Path]:
    """The packages of the npm, yarn or pnpm workspace whose top is `folder`."""
    declared = read_manifest(folder / "package.json").get("workspaces")
    patterns = [
        *strings(declared.get("packages") if isinstance(declared, dict) else declared),
        *strings(read_manifest(folder / "pnpm-workspace.yaml").get("packages")),
    ]

    def matches(pattern: str) -> set[Path]:
        try:
            return {file.parent for file in folder.glob(f"{pattern.strip('!/')}/package.json")}
        except (ValueError, NotImplementedError):
            return set()

    members: set[Path] = set()
    for pattern in patterns:
        members = members - matches(pattern) if pattern.startswith("!") else members | matches(pattern)
    return sorted(member for member in members if "node_modules" not in member.relative_to(folder).parts)
