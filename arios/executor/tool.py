"""What a step calls: the public `Tool`, and the wider interface that the executor itself speaks."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from arios.journal.files import StepOutputs
from arios.process.workdir import Workdir
from arios.schema.plan import Step

DEFAULT_TIMEOUT = 600.0


@dataclass(frozen=True)
class ToolResult:
    """What a tool's operation returns. With `success=False`, the try fails with `error`.

    `rollback` gets `output`, `data` and `undo` back as JSON data, since they are journalled to survive a crash.
    Without an `output`, `data` is shown as the step's output.
    """

    success: bool = True
    output: Any = ""
    error: str | None = None
    exit_code: int | None = None
    undo: Any = None
    data: Any = None


@dataclass(frozen=True)
class ToolContext:
    """Where a step runs. `execute` and `rollback` get it if they have a parameter named `context`."""

    project: Path
    cwd: Path
    env: Mapping[str, str]


class Tool(ABC):
    """Subclass this for `tool` steps, and set `name` and `allowed_operations`. Any other operation is refused.

    `execute` and the optional `rollback` may each be plain or async. They may leave out their last parameters, or take
    the arguments as keywords, as in `execute(self, operation, **arguments)`. A plain method runs in a thread of its
    own, which is abandoned at the step's timeout. An async one is cancelled.
    """

    name: str
    allowed_operations: Collection[str]

    @abstractmethod
    def execute(self, operation: str, arguments: dict[str, Any]) -> ToolResult | Awaitable[ToolResult]:
        """Carry out the operation. An exception fails the step, and becomes its error."""

    def rollback(
        self, operation: str, arguments: dict[str, Any], result: ToolResult
    ) -> ToolResult | Awaitable[ToolResult | None] | None:
        """Take a success back. Without an override, or on NotImplementedError, the undo is `skipped`."""
        raise NotImplementedError


def allowed_operations(tool: Tool) -> tuple[str, ...]:
    """From an attribute, a property or a method; empty if it is no collection of names."""
    declared = getattr(tool, "allowed_operations", ())
    names = declared() if callable(declared) else declared
    return tuple(names) if isinstance(names, Collection) and not isinstance(names, str) else ()


class Call(NamedTuple):
    """One try of one step."""

    workdir: Workdir
    outputs: StepOutputs
    step: Step
    log: Path
    feedback: str = ""
    backup_key: str = ""
    """A relative path that is the same only for a try and its repeat after a crash."""

    @property
    def cwd(self) -> Path:
        return self.workdir.folder(self.step.cwd)

    @property
    def env(self) -> dict[str, str]:
        """What the step adds to the workdir's environment."""
        return {"ARIOS_FEEDBACK": self.feedback.replace("\0", ""), **self.step.env}

    @property
    def timeout(self) -> float:
        return self.step.timeout or DEFAULT_TIMEOUT


class Performed(NamedTuple):
    """How a try, or its undo, went."""

    error: str | None = None
    output: bytes = b""
    """Exact."""
    tail: str | None = None
    """For people; by default the end of `output`."""
    exit_code: int | None = None
    log: Path | None = None
    undo: Any = None


class Performer(ABC):
    """Carries out one kind of step. Agents and approvals reach the executor as performers too."""

    operations: Collection[str] = ()

    def problems(self, step: Step) -> list[str]:
        """What is wrong with the step's arguments, found before anything runs."""
        return []

    @abstractmethod
    def perform(self, call: Call) -> Performed: ...

    def undo(self, call: Call, data: Any) -> Performed | None:
        """None when there is no way to undo it."""
        return None


def argument_problems(step: Step, required: Collection[str], optional: Collection[str] = ()) -> list[str]:
    """For built-in operations, whose arguments are all text."""
    operation = f"{step.tool}.{step.operation}"
    takes = ", ".join([*required, *optional]) or "no arguments"
    problems = [f"{operation} needs the argument `{name}`" for name in required if name not in step.arguments]
    for name, value in step.arguments.items():
        if name not in required and name not in optional:
            problems.append(f"{operation} has no argument `{name}`; it takes {takes}")
        elif not isinstance(value, str):
            problems.append(f"the argument `{name}` of {operation} must be text; put it in quotes")
        elif "\0" in value and name in ("path", "command"):
            problems.append(f"the argument `{name}` of {operation} holds a NUL character; remove it")
    return problems


def command_option_problems(step: Step) -> list[str]:
    used = [option for option in ("keep_running", "pty", "answers") if getattr(step, option)]
    return [f"`{option}` has no effect on the tool {step.tool}; remove it" for option in used]
