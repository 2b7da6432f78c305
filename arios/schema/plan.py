"""The one plan model, into which every plan format loads."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Discriminator, Field, Tag, model_validator

from arios.schema.base import (
    Count,
    Environment,
    Folder,
    Integers,
    Model,
    ShellCommand,
    Texts,
    Timeout,
    as_list,
    new_dict,
    new_list,
)
from arios.schema.checkpoint import CheckpointConfig
from arios.schema.config import Settings
from arios.schema.patterns import Pattern

DEFAULT_CHECKPOINT = "default"
HUMAN = "human"
MAX_STEPS = 50_000

Action = Literal["stop", "retry", "loop_back", "escalate", "llm_decide"]


class OnFailure(Model):
    """What happens when a step has failed and its retries are spent.

    The feedback reaches the step that runs next as `{{feedback}}` and `ARIOS_FEEDBACK`. It is added to an agent's
    prompt even if `input` leaves it out.
    """

    action: Action = Field(
        "stop",
        description="`stop` fails the run. `retry` runs the step again with feedback, and sets the template names "
        "`ID_feedback` and `ID_previous_error`. `loop_back` runs the steps and checkpoints from "
        "`to_step` on again, and sets `TARGET_loopback_feedback` and `TARGET_failed_at`. `escalate` "
        "hands the step to `escalate_to` from then on. With `llm_decide`, a read-only agent chooses to "
        "retry, loop back or stop, and `ID_llm_feedback` or `TARGET_llm_loopback_feedback` is set too.",
    )
    to_step: str | None = Field(None, description="The id of the earlier step that `loop_back` returns to.")
    escalate_to: str | None = Field(
        None,
        description='The agent that takes over an agent step. With "human", any kind of step blocks the run until '
        "`arios resume --approve ID`.",
    )
    max_loops: Count = Field(
        2,
        description="How often the action may be taken for this step in the whole run. Each loop also draws on the "
        "budget, and retries start afresh on each visit.",
    )
    feedback_template: str | None = Field(
        None,
        description="A template for the feedback. The default is `{{error}}`, which is why the step failed and its "
        "output. `{{loop_count}}` is the number of the loop that starts.",
    )
    use_llm_analysis: bool = Field(
        False,
        description="Ask an agent as `llm_decide` does, but take `action` if it gives no usable answer. The run's "
        "agent is asked. If that is `builtin`, the first other agent in `recovery.agent` is, or else "
        "that of the latest agent step.",
    )

    @model_validator(mode="after")
    def _has_its_target(self) -> Self:
        if self.action == "loop_back" and not self.to_step:
            raise ValueError("`loop_back` needs `to_step`, the id of an earlier step")
        if self.action == "escalate" and not self.escalate_to:
            raise ValueError('`escalate` needs `escalate_to`, an agent or "human"')
        if self.escalate_to and self.action != "escalate":
            raise ValueError('`escalate_to` needs action = "escalate"; set that or remove it')
        if self.to_step and self.action != "loop_back" and not self.asks_agent:
            raise ValueError('`to_step` needs action = "loop_back"; set that or remove it')
        return self

    @property
    def asks_agent(self) -> bool:
        return self.action == "llm_decide" or self.use_llm_analysis


class Answer(Model):
    """What to type when a command prompts for input."""

    expect: Pattern = Field(description="A regular expression that matches the prompt.")
    send: str = Field(description="The line to type.")


_COMMAND_KEYS = {"cwd", "env", "timeout", "retry_on_exit", "keep_running", "pty", "answers"}
_KEYS_BY_KIND = {
    "run": _COMMAND_KEYS | {"retries", "outside_sandbox"},
    "tool": _COMMAND_KEYS | {"retries", "operation", "arguments", "outside_sandbox"},
    "agent": {"cwd", "env", "timeout", "retry_on_exit", "retries", "input", "may_edit"},
    "approve": {"deferrable", "asks_for_text"},
}
_FOREIGN_KEYS = {kind: set().union(*_KEYS_BY_KIND.values()) - keys for kind, keys in _KEYS_BY_KIND.items()}


class Step(Model, defer_build=False):
    """One step of a plan. It has exactly one of `run`, `agent`, `tool` and `approve`."""

    # Factories, since copying a mutable default would be a third of the time that a large plan takes to load.
    id: str = Field(
        "",
        description="The step's name, which is `step-N` by default. It must be unique, have no `/` or control "
        "character, and be at most 200 bytes long.",
    )
    description: str | None = Field(None, description="What the step is for. Reports show it.")
    run: ShellCommand | None = Field(
        None,
        description="A shell command, whose stdout and stderr together are the step's output. It is never a "
        "template. It gets `ARIOS_TASK`, `ARIOS_VAR_<NAME>`, `ARIOS_FEEDBACK`, `ARIOS_RUN_ID` and "
        "`ARIOS_OUTPUTS`, a folder with each finished step's output in a file named by its id. Of an "
        "output over 4 MiB, the start and the end are kept.",
    )
    agent: str | None = Field(
        None,
        description="A preset, a named agent, or \"default\" for the run's agent. Its final text is the step's "
        "output. A plan with such a step is blocked before anything runs if the agent is missing or is "
        "`builtin`.",
    )
    input: str | None = Field(
        None,
        description="A template of what the agent is asked. It may use `task`, `feedback`, `error`, each variable "
        'as `NAME` or `vars.NAME`, `step_outputs.ID` or `step_outputs["10.1"]`, and the names that '
        "`on_failure` sets.",
    )
    tool: str | None = Field(None, description="`shell`, `filesystem`, `system`, or a tool of your own.")
    operation: str | None = Field(
        None,
        description="What the tool is to do. `shell` has `execute_command(command)`, and `system` has "
        "`get_status()` and `get_info()`. `filesystem` has `read_file(path)`, `list_directory(path)`, "
        "`write_file(path, content)`, `replace_in_file(path, old, new)`, `delete_file(path)` and "
        "`apply_patch(patch)`. These undo themselves, and stay inside the project and out of `.git`. "
        '`old` must occur exactly once. With `relative_to = "repository"`, `apply_patch` takes a patch '
        "of a whole monorepo.",
    )
    arguments: dict[str, Any] = Field(
        default_factory=new_dict,
        description="The operation's arguments. Those of the built-in tools are always text. For your own tools, "
        "an unquoted YAML value that JSON would read as a number, a boolean or null becomes one.",
    )
    approve: str | None = Field(
        None, description="A question for a person, whose answer is the step's output. A refusal fails the step."
    )
    deferrable: bool = Field(
        False,
        description="Let `--defer-approvals` move this approval to the end of the run. Other approvals never move, "
        "since they guard what follows them.",
    )
    asks_for_text: bool = Field(False, description="Ask for an answer in words, and not for yes or no.")
    timeout: Timeout | None = Field(
        None, description="How long one try may take. The default is 10 minutes, and 20 for an agent."
    )
    cwd: Folder | None = Field(None, description="The folder to run in, relative to the project.")
    env: Environment = Field(default_factory=new_dict, description="Variables to add to the step's environment.")
    retries: Count | None = Field(
        None, description="How often to retry this step, in place of the policy's `max_retries_per_step`."
    )
    retry_on_exit: Integers = Field(default_factory=new_list, description="Retry only after these exit codes.")
    undo: ShellCommand | None = Field(
        None, description="A command that takes the step back, which `rollback_on_failure` runs."
    )
    expects: str | None = Field(
        None,
        description="A marker that must start a line of the output, as whole words and whatever its case or "
        "Markdown. `NOT VERIFIED` does not meet `VERIFIED`. The `diagnosis` of a JSON reply counts as "
        "output. A marker only routes the run, and verifies nothing.",
    )
    on_failure: OnFailure | None = Field(
        None, description="What happens when the step's retries are spent. By default the run fails."
    )
    kb_source: str | None = Field(None, description="The id of the knowledge item that this step follows.")
    always: bool = Field(
        False, description="Run this step after a failure or a signal too. A second signal cuts it short."
    )
    keep_running: bool = Field(
        False,
        description="Let the daemons that the step starts live until the run ends. A resumed run warns that they "
        "are gone, and `--from` this step starts them again.",
    )
    rerun: bool = Field(True, description="With false, `arios resume` asks before it runs the step a second time.")
    may_edit: Texts = Field(
        default_factory=new_list,
        description="Globs of existing tests and configuration that this agent step, and the repairs of its work, "
        "may change.",
    )
    outside_sandbox: bool = Field(False, description="Run its command without the sandbox, as a commit needs.")
    pty: bool = Field(False, description="Run the command on a terminal.")
    answers: list[Answer] = Field(default_factory=new_list, description="Prompts to answer on that terminal.")
    source: str | None = Field(None, description="The file that the step came from. arios sets this.")

    @model_validator(mode="after")
    def _has_one_kind(self) -> Self:
        kinds = [kind for kind in _KEYS_BY_KIND if getattr(self, kind)]
        if len(kinds) != 1:
            raise ValueError("a step needs exactly one of `run`, `agent`, `tool` and `approve`")
        if self.agent and self.input is None:
            raise ValueError("an `agent` step needs `input`, the text that the agent is asked")
        if self.tool and not self.operation:
            raise ValueError("a `tool` step needs `operation`")
        for key in sorted(_FOREIGN_KEYS[kinds[0]] & self.model_fields_set):
            if getattr(self, key):
                raise ValueError(f"`{key}` has no effect on a step with `{kinds[0]}`; remove it")
        return self

    @property
    def command(self) -> str | None:
        """The shell command that it runs, whether by `run` or by the tool `shell`."""
        command = self.arguments.get("command") if self.tool == "shell" else self.run
        return command if isinstance(command, str) else None


CheckpointRef = Annotated[
    Annotated[str, Tag("name")] | Annotated[CheckpointConfig, Tag("table")],
    Discriminator(lambda value: "name" if isinstance(value, str) else "table"),
]
CheckpointRefs = Annotated[
    list[CheckpointRef],
    BeforeValidator(as_list, json_schema_input_type=str | CheckpointConfig | list[str | CheckpointConfig]),
]


class Phase(Model):
    """Steps that run in order, and the checkpoints that judge them."""

    id: str = Field("", description="The phase's name, which is `phase-N` by default.")
    description: str | None = Field(None, description="What the phase is for.")
    steps: list[Step] = Field([], description="The steps, which run one at a time.")
    checkpoint: CheckpointRefs = Field(
        [], description="What is verified after the steps: a checkpoint's name, an inline table, or a list of them."
    )
    recover: bool = Field(
        True, description="With false, a red checkpoint is never repaired, and no experiment runs its commands again."
    )
    verify_if_exists: Texts = Field(
        [],
        description="Globs. If no file matches once the steps are done, the checkpoints don't run, and are listed "
        "as unverified.",
    )
    unverified: list[str] = Field([], description="Claims that no check covers. The report lists them.")

    @property
    def checkpoints(self) -> dict[str, str | CheckpointConfig]:
        """`checkpoint` by the names that results carry."""
        named: dict[str, str | CheckpointConfig] = {}
        for number, reference in enumerate(self.checkpoint, 1):
            name = reference if isinstance(reference, str) else reference.name or self.id
            named[f"{name}-{number}" if name in named else name] = reference
        return named


class PlanPart(Model):
    """One PLAN.md file among those that a plan was imported from."""

    id: str
    source: str
    wave: int
    phases: list[str] = Field(description="The phases that hold its tasks and `must_haves`.")
    wave_phase: str | None = Field(None, description="The phase that verifies `default` after its wave.")
    summary: str | None = Field(None, description="Its SUMMARY.md; set only when a folder was loaded.")


class Plan(Settings):
    """Phases of steps, each verified against checkpoints.

    Top-level `steps`, `checkpoint` and `recover` are short for one phase. A plan may also hold any key of
    arios.toml.
    """

    name: str = Field("plan", description="The name under which runs of the plan are listed.")
    description: str | None = Field(None, description="What the plan is for.")
    task: str | None = Field(None, description="The task to use if the command line gives none.")
    vars: Environment = Field({}, description="Default values for `--var`.")
    phases: list[Phase] = Field([], description="The phases, which run in order.")
    parts: list[PlanPart] = Field([], description="The PLAN.md files that it was imported from. arios sets this.")
    warnings: list[str] = Field([], description="What arios noticed while it loaded the plan. arios sets this.")

    @model_validator(mode="before")
    @classmethod
    def _expand_shorthand(cls, data: Any) -> Any:
        if not isinstance(data, dict) or not data.keys() & {"steps", "checkpoint", "recover"}:
            return data
        if "phases" in data:
            raise ValueError("top-level `steps`, `checkpoint` and `recover` can't go with `phases`; move them into one")
        rest = dict(data)
        phase = {key: rest.pop(key) for key in ("steps", "checkpoint", "recover") if key in rest}
        return {**rest, "phases": [{"id": "main", **phase}]}

    @model_validator(mode="after")
    def _name_the_unnamed(self) -> Self:
        position = 0
        for number, phase in enumerate(self.phases):
            steps = [
                step if step.id else step.model_copy(update={"id": f"step-{index}"})
                for index, step in enumerate(phase.steps, position + 1)
            ]
            position += len(steps)
            self.phases[number] = phase.model_copy(update={"id": phase.id or f"phase-{number + 1}", "steps": steps})
        return self

    def environments(self) -> Iterator[dict[str, str]]:
        """Every table of variables in the plan, any of which may hold a secret."""
        yield self.vars
        yield from (step.env for step in self.iter_steps())
        yield from (agent.env for agent in self.agents.values())
        for phase in self.phases:
            for reference in phase.checkpoint:
                if not isinstance(reference, str):
                    yield from reference.environments()

    def iter_steps(self) -> Iterator[Step]:
        for phase in self.phases:
            yield from phase.steps
