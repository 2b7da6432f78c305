"""Finds the copies of a project's own packages that `pip install .` leaves, and that Python would load instead."""

import os
import re
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from arios.process.workdir import Workdir
from arios.project.commands import Invocation
from arios.project.ecosystems.python_environments import interpreter, managed_environment
from arios.project.ecosystems.python_manifests import project_name
from arios.project.manifests import normalised, read_json, table
from arios.project.paths import is_installed
from arios.project.tree import DiskTree, Tree, joined, upward

_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg")
_SUBPROJECT_DEPTH = 2
_COMPILED = r"\.(?:so|pyd|dylib)$"
_INSTALLS = r"\bpip[\d.]* install(?: \S+)* (?:\.(?:[\[/ ]|$)|\S+\.whl\b|dist/)|maturin develop|setup\.py install"
# With these, tox and nox keep the copy that an earlier run installed.
_REUSING = {"tox": {"--skip-pkg-install", "--skip-env-install"}, "nox": {"-R", "--no-install"}}


class InstalledCopy(NamedTuple):
    name: str
    site: str
    sources: Path
    """The folder from which Python could import the same packages."""
    obstacle: str | None = None
    """Why putting that folder on PYTHONPATH would not help."""


def installed_copies(workdir: Workdir, calls: list[Invocation], env: Mapping[str, str]) -> list[InstalledCopy]:
    """The copies that these commands would load. `env` is what the check adds to the environment."""
    tree = DiskTree(workdir.root)
    copies: dict[InstalledCopy, None] = {}
    paths: dict[str, list[str]] = {}
    for call in calls:
        cwd = workdir.root / call.cwd
        variables = workdir.environment(cwd, env)
        if (call.tool and not call.tool.runs_tests) or not _may_start_python(call, cwd, variables):
            continue
        projects = _projects_near(tree, call.cwd)
        for python in _pythons(workdir, call, variables) if projects else ():
            if python not in paths:
                found = interpreter(workdir, python, cwd, variables)
                paths[python] = found.path if found else []
            for copy in _copies_on(paths[python], projects, tree):
                # `python -m` looks in the current folder first.
                if not (call.is_module and copy.sources == cwd and not {"-I", "-P"} & set(call.all_words)):
                    copies[copy._replace(obstacle=_obstacle_in(call) or copy.obstacle)] = None
    return list(copies)


def installs_project(call: Invocation) -> bool:
    """Whether the command makes such a copy afresh."""
    return bool(re.search(_INSTALLS, " ".join(call.words)))


def _obstacle_in(call: Invocation) -> str | None:
    if call.program in _REUSING:
        return f"{call.program} is told not to install it again"
    options = call.all_words[: call.start]
    if call.program == "python":
        options += call.arguments[:1]
    return "Python is told to ignore PYTHONPATH" if {"-I", "-E"} & set(options) else None


def _may_start_python(call: Invocation, cwd: Path, env: Mapping[str, str]) -> bool:
    is_named = call.program in ("python", "pytest", "coverage", *_REUSING) or call.is_module
    return is_named or _virtual_python(call, cwd) is not None or _script_python(call, cwd, env) is not None


def _pythons(workdir: Workdir, call: Invocation, env: Mapping[str, str]) -> list[str]:
    cwd = workdir.root / call.cwd
    if call.program in _REUSING:
        reuses = _REUSING[call.program] & set(call.arguments)
        return sorted(map(str, cwd.glob(f".{call.program}/[!.]*/bin/python"))) if reuses else []
    if call.all_words[0] in ("poetry", "pipenv", "pdm") and (managed := managed_environment(workdir, cwd, env)):
        return [os.path.join(managed, "bin", "python")]
    named = [word for word in call.all_words[: call.start + 1] if re.search(r"(?:^|/)python[\d.]*$", word)]
    return [_virtual_python(call, cwd) or next(iter(named), None) or _script_python(call, cwd, env) or "python3"]


def _virtual_python(call: Invocation, cwd: Path) -> str | None:
    """That of a virtual environment whose program the command names by its path, or which it activates."""
    for word in call.all_words[: call.start + 2]:
        programs = (cwd / os.path.expanduser(word)).parent
        if "bin/" in word and os.path.isfile(programs.parent / "pyvenv.cfg"):
            return str(programs / "python")
    return None


def _script_python(call: Invocation, cwd: Path, env: Mapping[str, str]) -> str | None:
    """The one in the first line of the program."""
    word = call.words[0]
    path = str(cwd / word) if "/" in word else shutil.which(word, path=env.get("PATH"))
    if not path or not os.path.isfile(path) or not os.access(path, os.R_OK):
        return None
    with open(path, "rb") as file:
        start = os.fsdecode(file.read(500))
    # Where the path is long or has a space, installers start Python from a second line.
    line = re.match(r"""#!(?:/usr/bin/env +|/bin/sh\n'''exec' ["']?)?([^\n"']*?python[\d.]*)(?![^\s"'])""", start)
    return line[1].strip() if line else None


def _projects_near(tree: Tree, cwd: str) -> dict[str, str]:
    """The installable projects above a folder and a little below it, by folder, with their names."""
    folders = list(upward(cwd))
    level = [cwd]
    for _ in range(_SUBPROJECT_DEPTH):
        below = (joined(folder, name) + "/" for folder in level for name in tree.names_in(folder) if name[-1] == "/")
        level = [path[:-1] for path in below if not is_installed(path) and "/." not in f"/{path}"]
        folders += level
    homes = (folder for folder in folders if any(tree.has(joined(folder, name)) for name in _MANIFESTS))
    return {folder: name for folder in homes if (name := project_name(tree, folder)) is not None}


def _copies_on(path: list[str], projects: Mapping[str, str], tree: Tree) -> Iterator[InstalledCopy]:
    for number, site in enumerate(path):
        records = DiskTree(Path(site))
        for record in (name for name in records.names_in("") if name.endswith((".dist-info/", ".egg-info/"))):
            name = normalised(re.split(r"-|\.egg-info", record)[0])
            origin = table(read_json(records.text(f"{record}direct_url.json")))
            url = unquote(str(origin.get("url"))).rstrip("/")
            homes = [folder for folder, own in projects.items() if own == name or url == f"file://{tree.root / folder}"]
            if not homes or table(origin, "dir_info").get("editable"):
                continue
            files = [line.partition(",")[0] for line in records.text(f"{record}RECORD").splitlines()]
            files = files or [f"{top}/__init__.py" for top in records.text(f"{record}top_level.txt").split()]
            folder = _source_folder(tree, homes[0], files)
            if folder is None or os.path.realpath(tree.root / folder) in map(os.path.realpath, path[: number + 1]):
                continue
            is_built = any(re.search(_COMPILED, file) and not tree.has(joined(folder, file)) for file in files)
            yield InstalledCopy(name, site, tree.root / folder, "it has compiled parts" if is_built else None)


def _source_folder(tree: Tree, project: str, files: list[str]) -> str | None:
    """The folder that holds most of the installed modules."""
    modules = [file for file in files if file.endswith(".py") and not file.startswith("..")][:50]
    names = ["src", "", *(name for name in tree.names_in(project) if name.endswith("/") and name != "build/")]
    counts = {joined(project, name): sum(tree.has(joined(project, name, file)) for file in modules) for name in names}
    best = max(counts, key=counts.__getitem__)
    return best if counts[best] else None
