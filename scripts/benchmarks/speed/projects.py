"""Throwaway projects, and commands that leave proof of having run."""

import contextlib
import itertools
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import tomli_w

from speed.timing import InvalidRun, environment

CHECKOUT = Path(__file__).resolve().parents[3]
CACHE = CHECKOUT / ".cache"
ARIOS = Path(sys.executable).with_name("arios")


@contextlib.contextmanager
def project(files: Mapping[str, str]) -> Iterator[Path]:
    """A new git repository with these files and no state."""
    with tempfile.TemporaryDirectory() as parent:
        folder = Path(parent, "project")
        folder.mkdir()
        for name, text in files.items():
            (folder / name).write_text(text)
        subprocess.run(["git", "init", "-q"], cwd=folder, env=environment(), check=True)
        yield folder


def shell(script: str) -> list[str]:
    return ["bash", "-e", "-o", "pipefail", "-c", script]


def trivial_commands(count: int) -> list[str]:
    return [f"echo {number} $$ >>ran" for number in range(count)]


def require_ran(folder: Path, count: int, who: str) -> None:
    """Each of `trivial_commands(count)` ran once, in order, in a process of its own."""
    proof = folder / "ran"
    lines = [line.split() for line in proof.read_text().splitlines()] if proof.exists() else []
    if [int(number) for number, _ in lines] != list(range(count)):
        raise InvalidRun(f"{who} did not run its {count} steps once each and in order; {len(lines)} ran.")
    if any(first[1] == second[1] for first, second in itertools.pairwise(lines)):
        raise InvalidRun(f"{who} ran several steps in one process.")
    proof.unlink()


def plan(commands: Sequence[str]) -> dict[str, str]:
    steps = (f'[[steps]]\nid = "step{number}"\nrun = {json.dumps(run)}\n' for number, run in enumerate(commands))
    return {"plan.toml": "\n".join(steps)}


def checkpoint(**settings: object) -> dict[str, str]:
    return {"checkpoint.toml": tomli_w.dumps(settings)}


def last_report(folder: Path) -> Any:
    return json.loads((folder / ".arios/report/report.json").read_text())
