"""A folder in which processes run, with their environment and their supervisor."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from arios.process.command import Command, Outcome, command_environment, shell
from arios.process.redaction import Redactor
from arios.process.supervisor import Running, Supervisor

if TYPE_CHECKING:
    from arios.process.sandbox import Sandbox


@dataclass(frozen=True)
class Workdir:
    """Steps, checks and agents start every process through `run` or `start`.

    For another folder, such as a work copy, use `dataclasses.replace`.
    """

    project: Path
    root: Path
    """The top of the work tree, which holds the project."""
    supervisor: Supervisor = field(default_factory=Supervisor)
    env: Mapping[str, str] = field(default_factory=dict)
    """What every process gets on top of arios's own environment."""
    on_output: Callable[[str], None] | None = None
    sandbox: Callable[[], Sandbox | None] = lambda: None
    """Is asked at each command, since a resumed run may come to have one."""
    original_root: Path | None = None
    """In a work copy, the top of the user's own work tree."""

    @property
    def redactor(self) -> Redactor:
        return self.supervisor.redactor

    def folder(self, cwd: str | None) -> Path:
        """Resolves the `cwd` of a step or check."""
        return self.project / cwd if cwd else self.project

    def environment(self, cwd: Path, extra: Mapping[str, str]) -> dict[str, str]:
        """The whole environment of a process that runs in `cwd`."""
        return command_environment(cwd, self.root, extra, self.env)

    def script(
        self, script: str, cwd: Path, env: Mapping[str, str], timeout: float, log: Path, **options: Any
    ) -> Command:
        """The command that runs a user's shell script. `options` are further fields of `Command`."""
        environment = self.environment(cwd, env)
        return Command(shell(script), cwd, environment, timeout, log=log, on_output=self.on_output, **options)

    def with_sandbox(self, change: Callable[[Sandbox], Sandbox | None]) -> Workdir:
        """The same folder with its sandbox changed, whenever it has one."""
        return replace(self, sandbox=lambda: (sandbox := self.sandbox()) and change(sandbox))

    def allowing(self, folder: Path) -> Workdir:
        """The same folder, whose commands may also write to `folder`."""
        return self.with_sandbox(lambda sandbox: sandbox.allowing(folder))

    def run(self, command: Command) -> Outcome:
        return self.supervisor.run(self._confined(command))

    def anticipate(self, command: Command) -> None:
        if not self.sandbox():
            self.supervisor.anticipate(command)

    def start(self, command: Command, ready_pattern: str | None = None) -> Running:
        return self.supervisor.start(self._confined(command), ready_pattern)

    def as_will(self, command: Command) -> AbstractContextManager[None]:
        return self.supervisor.as_will(self._confined(command))

    def _confined(self, command: Command) -> Command:
        sandbox = self.sandbox()
        return sandbox.confine(command, self.root) if sandbox else command
