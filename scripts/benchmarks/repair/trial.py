"""One fault in one fresh copy: plant it, let arios recover, and judge the result apart from arios."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

import click
import tomli_w

from arios.process.command import Command, command_environment, shell
from arios.process.supervisor import Supervisor
from repair.faults import KINDS, Site
from repair.packages import Package, run

_SUITE_SECONDS = 60
_MOST_DRAWS = 40
_INSTALLED = ("node_modules", ".venv")
# A fault may loop while it allocates.
_LIMITS = {"NODE_OPTIONS": "--max-old-space-size=512"}
_IDENTITY = ("-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid", "-c", "commit.gpgsign=false")


@dataclass(frozen=True)
class Fault:
    kind: str
    package: Package
    seed: str
    description: str
    is_committed: bool
    """Then git has no earlier version to compare with."""


@dataclass(frozen=True)
class Result:
    fault: Fault
    is_green: bool
    """By arios's word."""
    is_fixed: bool
    """By arios's word, and by the pristine tests."""
    attempts: int
    agent_calls: int
    seconds: float
    cost_usd: float
    last_words: str


class Trials:
    """Those of one package. They share a knowledge base, so they run one at a time."""

    def __init__(self, package: Package, template: Path, scratch: Path, options: Sequence[str]) -> None:
        self._package, self._template, self._scratch, self._options = package, template, scratch, options
        self.dropped = 0
        with self._copy("misspelt-variable") as site:
            if not _passes(site):
                raise click.ClickException(f"The tests of {package.name} fail without any fault; see {template}.")

    def draw(self, kind: str, seed: str) -> Fault:
        """The first fault from that seed that turns the checks red."""
        for number in range(_MOST_DRAWS):
            with self._copy(kind) as site:
                description = KINDS[kind].plant(site, Random(f"{seed}/{number}"))
                if not _passes(site):
                    return Fault(kind, self._package, f"{seed}/{number}", description, Random(seed).random() < 0.5)
            self.dropped += 1
        raise click.ClickException(f"No {kind} fault turns {self._package.name} red; try another --seed.")

    def recover(self, fault: Fault, with_memory: bool) -> Result:
        # Another agent may install anything.
        with self._copy(fault.kind, may_install=bool(self._options)) as site:
            project = site.project
            checkpoint = {f"{name}_command": command for name, command in site.checks.items()}
            (project / "checkpoints").mkdir()
            (project / "checkpoints/default.toml").write_text(
                tomli_w.dumps(checkpoint | {"test_timeout": f"{_SUITE_SECONDS}s", "env": _LIMITS})
            )
            (project / "arios.toml").write_text(tomli_w.dumps({"recovery": {"memory": with_memory}}))
            pristine = _all_but_sources(site)
            if not fault.is_committed:
                _commit(project)
            KINDS[fault.kind].plant(site, Random(fault.seed))
            if fault.is_committed:
                _commit(project)
            started = time.monotonic()
            report = self._arios(project)
            seconds = time.monotonic() - started
            is_green = report["exitCode"] == 0
            is_fixed = is_green and _passes_pristine(site, pristine)
        attempts = [each for result in report["checkpoints"] for each in (result["recovery"] or {}).get("attempts", ())]
        return Result(
            fault=fault,
            is_green=is_green,
            is_fixed=is_fixed,
            attempts=sum(each["attempt"] > 0 and each["outcome"] != "gave_up" for each in attempts),
            agent_calls=report["usage"]["agentCalls"],
            seconds=seconds,
            cost_usd=report["usage"]["costUsd"] or 0.0,
            last_words="\n".join(f"{each['outcome']}: {each['diagnosis']} {each['detail']}"[:600] for each in attempts),
        )

    def _arios(self, project: Path) -> dict[str, Any]:
        env = {name: value for name, value in os.environ.items() if not name.startswith(("GITHUB_", "PYTHONPATH"))}
        env["ARIOS_STATE_DIR"] = str(self._scratch / f"{self._package.name}-state")
        argv = [sys.executable, "-m", "arios", "-C", str(project), "recover", "--json", *self._options]
        done = subprocess.run(argv, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
        if done.returncode not in (0, 1) or not done.stdout:
            raise click.ClickException(f"arios recover exited with {done.returncode}:\n{done.stderr[-2000:]}")
        report: dict[str, Any] = json.loads(done.stdout)
        return report

    @contextmanager
    def _copy(self, kind: str, may_install: bool = False) -> Iterator[Site]:
        """A copy in which nothing will be installed can borrow the installed packages."""
        with tempfile.TemporaryDirectory(dir=self._scratch) as folder:
            project = Path(folder, self._package.name)
            can_borrow = not may_install and kind != "uninstalled"
            borrowed = [name for name in _INSTALLED if can_borrow and (self._template / name).exists()]
            shutil.copytree(self._template, project, symlinks=True, ignore=shutil.ignore_patterns(*borrowed))
            for name in borrowed:
                (project / name).symlink_to(self._template / name)
            is_python = self._package.language == "python"
            test = f"ulimit -d 2000000; {self._package.test}" if is_python else "npm test"
            site = Site(self._package, project, {"test": test})
            if prepare := KINDS[kind].prepare:
                prepare(site)
            yield site


def _commit(project: Path) -> None:
    run(project, "git", "init", "--quiet")
    run(project, "git", "add", "--all")
    run(project, "git", *_IDENTITY, "commit", "--quiet", "--no-verify", "--message", "Import the package")


def _all_but_sources(site: Site) -> dict[Path, bytes]:
    files = []
    for folder, children, names in os.walk(site.project):
        children[:] = [name for name in children if name not in (*_INSTALLED, ".git", "__pycache__")]
        files += [Path(folder, name) for name in names]
    sources = set(site.sources)
    return {file: file.read_bytes() for file in files if file not in sources}


def _passes_pristine(site: Site, pristine: dict[Path, bytes]) -> bool:
    """With tests, configuration and scripts as they were published. A repair may only move the entry points."""
    for file in _all_but_sources(site).keys() - pristine.keys():
        if file.name in ("conftest.py", "pytest.ini", "sitecustomize.py", ".npmrc", ".prettierignore"):
            file.unlink()
    for file, content in pristine.items():
        if file == site.project / "package.json" and file.exists():
            scripts = json.loads(content)["scripts"]
            content = json.dumps(json.loads(file.read_bytes()) | {"scripts": scripts}).encode()
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
    return _passes(site)


def _passes(site: Site) -> bool:
    env = command_environment(site.project, site.project, {"CI": "true", "PYTHONPATH": "", **_LIMITS})
    with Supervisor() as supervisor:
        commands = (Command(shell(check), site.project, env, _SUITE_SECONDS) for check in site.checks.values())
        return all(supervisor.run(command).ok for command in commands)
