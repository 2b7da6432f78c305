"""Finds the Python environment that belongs to a project, and what is installed in it."""

import json
import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from arios.process.workdir import Workdir
from arios.project.asking import ask
from arios.project.ecosystems.python_manifests import read_pyproject
from arios.project.manifests import normalised, table
from arios.project.tree import DiskTree, Tree, joined, upward

MACHINE_PYTHON = "ARIOS_MACHINE_PYTHON"
"""Set in a work copy whose virtual environment only stands in for this interpreter of the machine's."""

_LOCK_FILES = {"uv": "uv.lock", "poetry": "poetry.lock", "pdm": "pdm.lock", "pipenv": "Pipfile"}
_LOCATORS = {"poetry": ["poetry", "env", "info", "--path"], "pipenv": ["pipenv", "--venv"]}
_DESCRIBE = """\
import sys
sys.path[:] = filter(None, sys.path)  # The project may have a json.py of its own.
import json
print(json.dumps([sys.executable, sys.prefix != getattr(sys, "base_prefix", sys.prefix), sys.path]))
"""


class Interpreter(NamedTuple):
    executable: str
    is_virtual: bool
    path: list[str]

    def packages(self) -> set[str]:
        """The normalised names of its distributions and top-level modules."""
        names: set[str] = set()
        for folder in self.path:
            with suppress(OSError):
                names.update(normalised(name.partition("-")[0].removesuffix(".py")) for name in os.listdir(folder))
        return names


def interpreter(workdir: Workdir, python: str, cwd: Path, env: Mapping[str, str]) -> Interpreter | None:
    """Asks a Python about itself. None if it doesn't start."""
    answer = ask(workdir, [python, "-B", "-c", _DESCRIBE], cwd, env) or ""
    with suppress(ValueError, TypeError):
        return Interpreter(*json.loads(answer.rpartition("\n")[2]))
    return None


def manager_of(tree: Tree, folder: str) -> str | None:
    """The package manager that keeps the project's environment."""
    for manager, name in _LOCK_FILES.items():
        if tree.has(joined(folder, name)):
            return manager
    tools = table(read_pyproject(tree, folder), "tool")
    if "poetry" in tools:
        return "poetry"
    if "dev-dependencies" in table(tools, "pdm") or tree.has(joined(folder, ".pdm-python")):
        return "pdm"
    return "uv" if tree.nearest(folder, "uv.lock") else None


def environment_in(root: Path, folder: str) -> str | None:
    """The virtual environment in the work tree that a project uses: the nearest .venv, or one in its own folder."""
    disk = DiskTree(root)
    for above in upward(folder):
        if os.path.lexists(root / above / ".venv/bin/python"):
            return joined(above, ".venv")
    found = [name.rstrip("/") for name in disk.names_in(folder) if disk.has(joined(folder, name, "pyvenv.cfg"))]
    usual = [name for name in ("venv", "env", ".env") if name in found]
    chosen = usual[:1] or found
    return joined(folder, chosen[0]) if len(chosen) == 1 else None


def may_be_managed_outside(folder: Path) -> bool:
    tree = DiskTree(folder)
    return not tree.has(".venv/pyvenv.cfg") and manager_of(tree, "") in ("pdm", *_LOCATORS)


def managed_environment(workdir: Workdir, cwd: Path, env: Mapping[str, str]) -> str | None:
    """The folder of the environment that the project's package manager keeps elsewhere. Asking makes none."""
    if not may_be_managed_outside(cwd):
        return None
    tree = DiskTree(cwd)
    locator = _LOCATORS.get(manager_of(tree, "") or "")
    if not locator:
        return os.path.dirname(os.path.dirname(tree.text(".pdm-python").strip())) or None
    return (ask(workdir, locator, cwd, env) or None) if shutil.which(locator[0], path=env.get("PATH")) else None


def copy_variables(tree: Tree, project: str, env: Mapping[str, str]) -> dict[str, str]:
    # uv's hard links would join the copy's packages to the original's, by way of its cache.
    variables = {"UV_LINK_MODE": "copy", "PIP_REQUIRE_VIRTUALENV": "1"}
    # PDM remembers the original's interpreter by its absolute path.
    return variables | ({"PDM_IGNORE_SAVED_PYTHON": "1"} if manager_of(tree, project) == "pdm" else {})
