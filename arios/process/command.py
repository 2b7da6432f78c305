"""What to run, and what came of it."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from arios.process.descendants import GRACE

SHELL = ("bash", "-e", "-o", "pipefail", "-c")
# Linux refuses an argument over 128 kB, and a character takes up to four bytes.
LONGEST_ARGUMENT = 32_000


@dataclass(frozen=True)
class Command:
    """A program to run, and what to do with its input and output."""

    argv: Sequence[str]
    cwd: Path
    env: Mapping[str, str]
    """The whole environment. `argv[0]` is found on its PATH, except `bash`, which is always arios's own."""
    timeout: float
    stdin: bytes | None = None
    """Written, then closed. None is /dev/null, or the terminal if there is one."""
    log: Path | None = None
    """Redacted and capped. Made, with its parents, only once there is output."""
    capture: int | None = 0
    """Bytes of exact, unredacted output to keep: half from the head and half from the tail. None keeps all."""
    split_stderr: bool = False
    terminal: bool = False
    answers: Sequence[tuple[str, str]] = ()
    """Pairs of a pattern and the line to type whenever it appears. Implies a terminal."""
    keep_running: bool = False
    """Its daemons live until `Supervisor.stop_daemons`."""
    prefix: Sequence[str] = ()
    """A program, by its absolute path and with its arguments, that runs `argv` once that has been found."""
    grace: float = GRACE
    """Seconds between TERM and KILL, when it is stopped."""
    on_output: Callable[[str], None] | None = None
    """Gets redacted plain text as it arrives, thinned in a flood."""
    stop_if: Callable[[], bool] | None = None
    """Asked many times a second, with or without output. True stops the command."""
    meanwhile: Callable[[], None] | None = None
    """A short job that `Supervisor.run` does while the command is starting."""

    @property
    def on_terminal(self) -> bool:
        return self.terminal or bool(self.answers)


class Outcome(NamedTuple):
    exit_code: int | None
    """128+N after signal N; 127 or 126 if it could not start; None if it timed out or was stopped."""
    timed_out: bool = False
    stopped: bool = False
    start_error: str | None = None
    tail: str = ""
    """The last 4 kB or so, as redacted plain text."""
    output: bytes = b""
    stderr: bytes = b""
    truncated: bool = False
    """Whether `output` or `stderr` lost its middle to `Command.capture`."""
    log: Path | None = None
    duration: float = 0.0

    @property
    def ok(self) -> bool:
        return self.exit_code == 0

    def error(self, timeout: float) -> str | None:
        """Says how the command failed, if it did."""
        if self.timed_out:
            from arios.schema.base import format_duration  # it brings pydantic with it

            return f"timed out after {format_duration(timeout)}"
        if self.start_error:
            return f"{'was stopped' if self.stopped else 'could not start'}: {self.start_error}"
        return None if self.ok else f"exited with code {self.exit_code}"


def shell(script: str) -> list[str]:
    if "|" in script.replace("||", ""):
        from arios.process.pipelines import forgiving_closed_pipes

        script = forgiving_closed_pipes(script)
    return [*SHELL, script]


def command_environment(
    cwd: Path, root: Path, extra: Mapping[str, str] = {}, inherited: Mapping[str, str] = {}
) -> dict[str, str]:
    """arios's own environment, as `inherited` changes it, and `extra`. The project's tools come first on PATH."""
    environment = {**_own_environment(), **inherited, "PWD": os.path.abspath(cwd), **extra}
    folders = _folders_up(os.path.abspath(cwd), os.path.abspath(root))
    tools = [path for folder in folders if os.access(path := f"{folder}/node_modules/.bin", os.X_OK)]
    for folder in folders:
        if os.access(f"{folder}/.venv/bin", os.X_OK):
            tools.append(f"{folder}/.venv/bin")
            # Installers such as uv go by this, and would otherwise fill the environment that arios was started in.
            environment["VIRTUAL_ENV"] = extra.get("VIRTUAL_ENV", f"{folder}/.venv")
            break
    if tools:
        environment["PATH"] = os.pathsep.join([*tools, environment.get("PATH") or os.defpath])
    return environment


def _folders_up(cwd: str, root: str) -> list[str]:
    folders = [cwd]
    if not (cwd + "/").startswith(root.rstrip("/") + "/"):
        return [cwd, root]
    while folders[-1] != root:
        folders.append(os.path.dirname(folders[-1]))
    return folders


_decoded: tuple[dict[bytes, bytes], dict[str, str]] = ({}, {})


def _own_environment() -> dict[str, str]:
    """Copying os.environ decodes every entry, which would be the dearest part of a trivial step."""
    global _decoded
    raw = getattr(os.environ, "_data", None)
    if raw is None:
        return dict(os.environ)
    if raw != _decoded[0]:
        _decoded = (dict(raw), dict(os.environ))
    return _decoded[1]
