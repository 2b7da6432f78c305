"""What one check found, and what it needs in order to look."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from arios.process.command import Command, command_environment, shell
from arios.process.supervisor import Supervisor
from arios.schema.checkpoint import Check, CheckpointConfig
from arios.schema.patterns import compile_pattern
from arios.schema.results import Category, Diagnosis, Failure


@dataclass(frozen=True)
class Bench:
    """Where a checkpoint's checks run."""

    project: Path
    root: Path
    supervisor: Supervisor
    config: CheckpointConfig
    env: Mapping[str, str]
    on_output: Callable[[str], None] | None

    def cwd(self, check: Check | None = None) -> Path:
        return self.project / ((check.cwd if check else None) or self.config.cwd or "")

    def command(self, check: Check, log: Path, timeout: float) -> Command:
        cwd = self.cwd(check)
        env = command_environment(cwd, self.root, {**self.env, "CI": "true", **self.config.env, **check.env})
        return Command(shell(check.run or ""), cwd, env, timeout, log=log, on_output=self.on_output)


@dataclass(frozen=True)
class Finding:
    error: str | None = None
    """None when the check passed."""
    failures: list[Failure] = field(default_factory=list)
    diagnosis: Diagnosis | None = None
    exit_code: int | None = None
    output: str = ""
    log: Path | None = None


def failed(category: Category, message: str, file: str | None = None, output: str = "") -> Finding:
    return Finding(message, [Failure(category=category, message=message, file=file)], output=output)


def unmet_content(check: Check, text: str) -> str | None:
    """The first of `contains` and `matches` that the text doesn't satisfy."""
    text = text.replace("\r\n", "\n")
    for wanted in check.contains:
        if wanted not in text:
            return f"does not contain {wanted!r}"
    if check.matches and not compile_pattern(check.matches).search(text):
        return f"does not match {check.matches!r}"
    return None
