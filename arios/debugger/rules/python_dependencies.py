"""Declared Python packages that the project's own environment lacks, or a uv.lock that is out of step."""

import os
import re
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

from arios.debugger.case import Case, CheckRun, captured
from arios.debugger.python_modules import modules_of
from arios.debugger.repair import Repair
from arios.project.ecosystems.python_manifests import declared_packages, read_pyproject
from arios.project.manifests import normalised, table
from arios.project.tree import joined, upward

_STALE_LOCK = re.compile(r"lockfile at `uv\.lock` needs to be updated|Unable to find lockfile at `uv\.lock`")
_MISSING = re.compile(r"No module named '?(\w+)|([\w.-]+): (?:command )?not found|Failed to spawn: `([\w.-]+)`")
_MISSING_PLUGIN = re.compile(r"unrecognized arguments: -|fixture '\w+' not found|async def functions are not natively")
_ALWAYS_NEEDED = ("dependencies", "file requirements.txt")


def repairs(case: Case) -> Iterator[Repair]:
    tree = case.work_tree
    for check in case.failed:
        for folder in check.folders:
            homes = (
                each
                for each in upward(folder)
                if tree.has(joined(each, "pyproject.toml")) or declared_packages(tree, each)
            )
            home = next(homes, None)
            if home is None:
                continue
            if _STALE_LOCK.search(check.log):
                step = check.step("uv lock", home)
                yield Repair("uv.lock is out of step with pyproject.toml; run `uv lock`.", before=[step])
            else:
                yield from _install(case, check, home, _own_environment(case, check, folder))


def _install(case: Case, check: CheckRun, home: str, environment: Path | None) -> Iterator[Repair]:
    """Install what the log misses into the environment. `home` is the folder that declares the packages."""
    tree = case.work_tree
    records = environment.glob("lib/*/site-packages/*-info") if environment else ()
    installed = {normalised(path.name.partition("-")[0]) for path in records}
    absent = {name: each for name, each in declared_packages(tree, home).items() if name not in installed}
    wanted = captured(_MISSING, check.log) - sys.stdlib_module_names
    foreign = {name for name in wanted if not modules_of(case).resolve("", name)}
    # A module's name need not be its package's, as with yaml and PyYAML.
    named = [name for name in absent if any(normalised(each) in name for each in foreign)]
    named += [name for name in absent if name.startswith("pytest-") and _MISSING_PLUGIN.search(check.log)]
    needed = [name for name, each in absent.items() if ";" not in each.text and each.section in _ALWAYS_NEEDED]
    project = str(table(read_pyproject(tree, home), "project").get("name", ""))
    lacks_itself = project and normalised(project) not in installed and wanted - foreign
    if not named and not (environment and (lacks_itself or (foreign and needed))):
        return
    cause = f"The project declares {', '.join((named or needed or [project])[:5])}, which is not installed"
    sections = sorted({absent[name].section for name in named + needed})
    files = [section.removeprefix("file ") for section in sections if section.startswith("file ")]
    lock = tree.nearest(home, "uv.lock")
    if lock and not files and check.which("uv"):
        target = environment or (case.root / lock).with_name(".venv")
        if not _is_arios(target):
            command = _uv_sync(os.path.relpath(target, case.root / home), sections)
            yield Repair(f"{cause}; run `uv sync`.", before=[check.step(command, home)])
    elif environment:
        arguments = [word for file in files for word in ("-r", file)]
        arguments += [
            text for text, section in absent.values() if section in sections and not section.startswith("file ")
        ]
        if lacks_itself:
            arguments += ["-e", "."]
        command = f"{_pip_install(check, environment, case.root / home)} {shlex.join(arguments)}"
        yield Repair(f"{cause}; install it into {environment.name}.", before=[check.step(command, home)])
    else:
        advice = "create .venv and install into that"
        case.doubts.append(f"{cause}, and the project has no environment of its own; {advice}.")


def _own_environment(case: Case, check: CheckRun, folder: str) -> Path | None:
    """Return the virtual environment inside the work tree that the check runs in."""
    programs = [
        case.root / call.cwd / word
        for call in check.calls
        for word in call.all_words[: call.start + 2]
        if "bin/" in word
    ]
    programs.append(Path(check.which("python3") or "/"))
    candidates = [Path(os.path.normpath(program)).parent.parent for program in programs]
    candidates += [case.root / each / ".venv" for each in upward(folder)]
    for each in candidates:
        if os.path.isfile(each / "pyvenv.cfg") and each.resolve().is_relative_to(case.root):
            return None if _is_arios(each) else each
    return None


def _is_arios(environment: Path) -> bool:
    return environment.resolve() == Path(sys.prefix).resolve()


def _uv_sync(environment: str, sections: list[str]) -> str:
    options = [word for section in sections if " " in section for word in f"--{section}".split(" ", 1)]
    # The variable may be set, outside, to an environment that isn't the project's.
    variable = f'UV_PROJECT_ENVIRONMENT="$PWD"/{shlex.quote(environment)}'
    return f"{variable} {shlex.join(['uv', 'sync', '--inexact', *options])}"


def _pip_install(check: CheckRun, environment: Path, cwd: Path) -> str:
    """Return the start of a script that installs packages into the environment, which may lack pip."""
    python = shlex.quote(os.path.relpath(environment / "bin/python", cwd))
    if any(environment.glob("lib/*/site-packages/pip")):
        return f"{python} -m pip install"
    if check.which("uv"):
        return f"uv pip install --python {python}"
    return f"{python} -m ensurepip\n{python} -m pip install"
