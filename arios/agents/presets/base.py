"""What every preset is given, and what it gives back."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from arios.agents.cli_errors import CliError
from arios.agents.json_objects import parse_object
from arios.process.workdir import Workdir
from arios.schema.config import AgentConfig
from arios.schema.protocol import AgentRequest

if TYPE_CHECKING:
    from arios.agents.resolution import Agent

# What an agent or an arios that started this one has set for its own children.
_OUTER_VARIABLES = {
    "ARIOS_MODEL",
    "ARIOS_READ_ONLY",
    "ARIOS_MAX_COST_USD",
    "CLAUDECODE",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_SSE_PORT",
    "CLAUDE_CODE_SESSION_ID",
    "CODEX_THREAD_ID",
    "GEMINI_CLI",
    "GEMINI_CLI_NO_RELAUNCH",
    "GEMINI_CLI_TRUST_WORKSPACE",
    "OPENCODE",
    "OPENCODE_PID",
}


@dataclass(frozen=True)
class Job:
    """One call of an agent: who is asked what, where, and within which limits."""

    agent: "Agent"
    request: AgentRequest
    workdir: Workdir
    folder: Path
    """Private to this call, outside the work tree, and made on demand."""
    log: Path
    cwd: Path
    env: Mapping[str, str] = field(default_factory=dict)
    """What a step adds to the environment."""
    timeout: float | None = None
    read_only: bool = False
    max_cost_usd: float | None = None
    outwaits_limits: bool = False
    """Whether to sleep until a limit lifts, however far off that is."""
    on_notice: Callable[[str], None] = lambda text: None

    @property
    def config(self) -> AgentConfig:
        return self.agent.config

    @cached_property
    def environment(self) -> dict[str, str]:
        """The agent's whole environment."""
        protocol = {
            "ARIOS_REQUEST": str(self.folder / "request.json"),
            "ARIOS_MODEL": self.config.model,
            "ARIOS_READ_ONLY": "1" if self.read_only else None,
            "ARIOS_MAX_COST_USD": None if self.max_cost_usd is None else f"{self.max_cost_usd:.4f}",
            "PWD": str(self.cwd),
        }
        given = {**self.config.env, **self.workdir.env, **self.env}
        given |= {name: value for name, value in protocol.items() if value}
        whole = self.workdir.environment(self.cwd, given)
        return {name: value for name, value in whole.items() if name in given or name not in _OUTER_VARIABLES}

    @property
    def message(self) -> str:
        """The prompt, such that no CLI takes it for one of its own commands."""
        prompt = self.request.prompt
        return f"Task:\n{prompt}" if prompt.lstrip().startswith(("/", "!", "?")) else prompt

    @property
    def project_folders(self) -> list[Path]:
        """From the top of the work tree down to `cwd`: where a repository may keep settings for a CLI."""
        inside = [folder for folder in (self.cwd, *self.cwd.parents) if folder.is_relative_to(self.workdir.root)]
        return list(dict.fromkeys([*reversed(inside), self.workdir.project]))

    def home(self, variable: str, default: str) -> Path:
        """The folder that a variable names, or else `default` in the home folder."""
        return Path(self.environment.get(variable) or Path(self.environment.get("HOME") or Path.home(), default))

    def write(self, name: str, text: str) -> str:
        path = self.folder / name
        path.unlink(missing_ok=True)  # The agent may have left a link there.
        path.write_text(text, encoding="utf-8", errors="replace")
        return str(path)


@dataclass(frozen=True)
class Launch:
    argv: Sequence[str]
    stdin: str | None
    env: Mapping[str, str] = field(default_factory=dict)
    """The agent's own `env` overrides these."""
    fixed_env: Mapping[str, str] = field(default_factory=dict)
    """These override the agent's own."""
    probe: Sequence[str] = ()
    """A command that tries the CLI's own sandbox, without a request."""

    def environment(self, job: Job) -> dict[str, str]:
        defaults = {name: value for name, value in self.env.items() if name not in job.config.env}
        return {**job.environment, **defaults, **self.fixed_env}


@dataclass(frozen=True)
class OverAcp:
    """What keeps a CLI's restrictions where an `acp` command starts it."""

    args: Sequence[str] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    session_meta: Mapping[str, Any] = field(default_factory=dict)
    refuses_all: bool = False
    """For one that asks for permission only where its settings want a person to answer."""


@dataclass(frozen=True)
class Output:
    """What a CLI left, whole or cut."""

    stdout: str
    stderr: str
    exit_code: int | None
    folder: Path


@dataclass
class Reading:
    text: str = ""
    cli_error: CliError | None = None
    cost_usd: float | None = None
    input_tokens: int | None = None
    """Cached ones included."""
    output_tokens: int | None = None
    is_complete: bool = False
    """The CLI gave its final result, good or bad."""

    def spend(self, cost_usd: object = None, input_tokens: object = None, output_tokens: object = None) -> None:
        """Adds whichever of these is a sane number; unknown stays None."""
        if (cost := amount(cost_usd)) is not None:
            self.cost_usd = (self.cost_usd or 0.0) + cost
        if (sent := amount(input_tokens)) is not None:
            self.input_tokens = (self.input_tokens or 0) + int(sent)
        if (received := amount(output_tokens)) is not None:
            self.output_tokens = (self.output_tokens or 0) + int(received)


@dataclass(frozen=True)
class Cli:
    install: str
    login: str
    """The remedy for a missing or refused key."""
    login_signs: Sequence[str]
    """Patterns of variable names, and files under ~, any of which suggests that it can log in."""
    launch: Callable[[Job], Launch]
    read: Callable[[Output], Reading]
    retrying: Callable[[str], CliError | None]
    """The failed request that a line of output reports, while the CLI keeps trying."""
    progress: Callable[[str], bool]
    """Whether a line of output shows that the model answered."""
    finished: Callable[[dict[str, Any]], bool] = lambda event: False
    """Whether an event is its final result."""
    finished_in: Callable[[Path], bool] = lambda folder: False
    """For a CLI that prints no final result: whether a file in the job's folder shows that it has finished."""
    narrate: Callable[[dict[str, Any]], Iterable[str]] | None = None
    """What the live view shows of an event. None for a CLI that prints prose."""
    reports_cost: bool = True
    ignored_keys: Mapping[str, str] = field(default_factory=dict)
    """Variables that people put its key in, each with the one that it reads instead."""
    key_variables: Callable[[Job], Sequence[str] | None] = lambda job: None
    """Where its settings replace `login_signs`: the variables that it reads, or none if it needs no key."""
    login_status: Sequence[str] = ()
    """Arguments with which it says whether it is logged in, without a request."""
    help: Sequence[str] = ("--help",)
    """Arguments with which it lists the flags that arios passes."""
    own_files: Callable[[Job], Sequence[Path]] = lambda job: ()
    """Where it keeps its settings, login and history, which stay writable in the sandbox."""
    writes_to_job_folder: bool = False
    over_acp: Callable[[Job], OverAcp] = lambda job: OverAcp()


def option(flag: str, value: object) -> list[str]:
    return [] if value is None else [flag, str(value)]


def amount(value: object) -> float | None:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < 1e15:
        return None
    return value


def dig(value: Any, *keys: str) -> Any:
    """None wherever a CLI's output lacks the expected shape."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def text_at(value: Any, *keys: str) -> str:
    found = dig(value, *keys)
    return found if isinstance(found, str) else ""


def tool_line(name: str, arguments: Any) -> str:
    """One line for the live view: the tool, and the command, file or pattern that it was given."""
    subjects = (text_at(arguments, key) for key in ("command", "file_path", "filePath", "pattern", "path"))
    return f"> {name} {' '.join(next(filter(None, subjects), '').split())}".rstrip() + "\n"


def events(output: str) -> Iterator[dict[str, Any]]:
    """The objects of JSON lines, or of one indented document. Lines that were cut are passed over."""
    if output.lstrip().startswith("{\n") and (document := parse_object(output)):
        yield document
        return
    for line in output.split("\n"):
        if line.startswith("{") and (event := parse_object(line)):
            yield event
