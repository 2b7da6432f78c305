"""Asks a program on this machine a question, such as which environment a package manager keeps."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from arios.process.command import Command
from arios.process.workdir import Workdir

_ANSWER_SECONDS = 60


def ask(workdir: Workdir, argv: Sequence[str], cwd: Path, env: Mapping[str, str]) -> str | None:
    """Returns what the program prints, or None if it fails."""
    outcome = workdir.run(Command(argv, cwd, env, _ANSWER_SECONDS, capture=None, split_stderr=True))
    return os.fsdecode(outcome.output).strip() if outcome.ok else None
