"""Settings that arios.toml and plans share, and the options of one run."""

from collections.abc import Mapping
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from arios.schema.base import Count, Duration, Environment, Folders, Model, ShellCommand, Texts, Timeout, parse_duration

BUILTIN = "builtin"
PRESETS = (BUILTIN, "claude", "codex", "gemini", "opencode", "aider")
NO_RULE = "No built-in rule applies."
"""What the built-in debugger says when it gives up."""
COMMAND_AGENT = "command"
"""The name under which `--agent-command` joins `Settings.agents`."""

Jobs = Annotated[Count, Field(ge=1, le=256)]


class ExecutionPolicy(Model, defer_build=False):
    """How a failing step is treated. By default it is neither retried nor undone."""

    max_retries_per_step: Count = Field(0, description="How often a step is retried after its first try.")
    retry_delay_seconds: Annotated[
        float, BeforeValidator(lambda value: parse_duration(value), json_schema_input_type=str | float)
    ] = Field(0.0, description="The pause before a retry.")
    retry_backoff: float = Field(1.0, ge=1, description="Each pause is this many times the last, up to an hour.")
    rollback_on_failure: bool = Field(
        False,
        description="When the run ends red, undo its steps in reverse and return the tree to the run's start. Each "
        "step is then `undone`, `failed` or, if it has no `undo`, `skipped`. A failed undo stops none "
        "of the others, and makes `rollbackSuccess` false.",
    )


class AgentConfig(Model):
    """A named agent. With none of `use`, `command` and `acp` it is a role, played by the run's agent."""

    use: str | None = Field(None, description="The preset, or the other named agent, that this one builds on.")
    command: ShellCommand | None = Field(None, description="This command starts a program that reads the prompt.")
    acp: ShellCommand | None = Field(
        None,
        description="This command starts an agent that speaks the Agent Client Protocol. It needs the extra `acp`.",
    )
    model: str | None = Field(None, description="The model to use. A `command` finds it in $ARIOS_MODEL.")
    args: Texts = Field([], description="These arguments follow those that arios passes.")
    env: Environment = Field({}, description="These variables are added to the agent's environment.")
    prompt: str | None = Field(None, description="This template is put before every request.")
    timeout: Timeout | None = Field(None, description="One call may take this long, by default 20 minutes.")
    read_only: bool = Field(False, description="The agent may not edit, and whatever it changes is discarded.")

    @property
    def own_program(self) -> str | None:
        """The shell text that starts it, unless a preset does."""
        return self.command or self.acp

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        given = [f"`{key}`" for key in ("use", "command", "acp") if getattr(self, key)]
        if len(given) > 1:
            raise ValueError(f"give {given[0]} or {given[1]}, not both")
        return self


class RecoverySettings(Model, defer_build=False):
    """How a red checkpoint is repaired."""

    max_attempts: Count = Field(
        3,
        description="How many attempts each checkpoint gets in one run, even if a loop passes it again. With 0, "
        "arios reruns what failed, records what it learned and ends as `check_failed`.",
    )
    agent: Texts = Field(
        [], description="The debug agents, which are tried in order. By default it is the run's agent alone."
    )
    reruns: Count = Field(
        1,
        description="How often what failed runs again unchanged, to tell a flake from a fault. With 0, a test that "
        "newly fails after an attempt is not run again either.",
    )
    memory: bool = Field(True, description="Replay fixes that were verified for the same failure.")
    bisect_time: Duration | None = Field(
        None,
        description="How long recovery may search for the change that caused a failure. By default it is the larger "
        "of a minute and three times the checkpoint's duration, and 0 turns the search off.",
    )
    revert: bool = Field(False, description="Take back the hunks that caused the failure, before any other repair.")
    commit_prefix: str = Field("fix", description="The word that starts the message of `--commit`.")


class Budget(Model, defer_build=False):
    """Limits for the whole run. They are counted from the journal, so a crash refills nothing."""

    max_recoveries: Count = Field(
        20,
        description="How many debug attempts and `on_failure` loops there may be together. In `arios work` it "
        "counts for each task.",
    )
    max_time: Timeout | None = Field(
        None,
        description="How long the run may be active, not counting time in which it was dead or blocked. It stops "
        "work in flight, but undo commands and `always` steps still run.",
    )
    max_cost_usd: float | None = Field(
        None,
        ge=0,
        description="How many dollars the agents may report. The last call may overshoot it, and it can't limit an "
        "agent that reports no cost.",
    )


class Retention(Model, defer_build=False):
    """What is kept of old runs."""

    keep_runs: Count = Field(
        50,
        description="How many ended runs keep their logs and snapshots; 0 keeps all. Runs of `verify` and `review` "
        "are counted apart, and the tasks of `work` go with their run. A killed, interrupted or "
        "blocked run is never pruned. A pruned run keeps its report and patches, but can't be resumed.",
    )


class WorkSettings(Model, defer_build=False):
    """The settings of `arios work`."""

    jobs: Jobs = Field(1, description="How many agents work at once.")
    branch: str | None = Field(
        None, description="The branch on which tasks land, by default `arios/RUN_ID`. An existing branch is continued."
    )
    checkpoint: str = Field("default", description="The checkpoint that judges each task.")
    by_section: bool = Field(False, description="Make one task of the items under each heading.")
    temporal: str | None = Field(None, description="Tasks go to workers through the Temporal server at this HOST:PORT.")
    queue: str = Field("arios", min_length=1, max_length=200, description="Workers take tasks from this queue.")
    remote: str = Field("origin", min_length=1, description="Commits and logs travel through this git remote.")
    worker_timeout: Timeout = Field(30.0, ge=1, description="A worker that is silent for this long loses its task.")


class Settings(Model):
    """The contents of arios.toml. The file is optional. A plan's keys beat it one by one, and flags beat both."""

    agent: str = Field(
        BUILTIN,
        description="The agent for agent steps and debugging. The default calls no model, so nothing is spent unasked.",
    )
    agents: dict[str, AgentConfig] = Field({}, description="Agents of your own, by name.")
    base: str | None = Field(None, description="A git revision. Failures that also occur there don't count.")
    hidden: Texts = Field([], description="Checkpoints that no agent is shown. Keep their files outside the project.")
    reviewer: str | None = Field(None, description="A read-only agent that looks over the final patch.")
    notify: ShellCommand | None = Field(
        None,
        description="A command that runs once, however the run ends. It gets the status in `ARIOS_STATUS`, the "
        "path of report.json in `ARIOS_REPORT`, and the Markdown report on stdin. If it fails or takes "
        "over a minute, the report gains a warning and keeps its exit code.",
    )
    isolate: bool = Field(False, description="Have `execute` and `recover` work in a copy of the tree.")
    sandbox: bool = Field(
        False, description="Run agents, checks and steps under bubblewrap, which limits their writes."
    )
    sandbox_writable: Folders = Field([], description="Commands in the sandbox may also write to these folders.")
    recovery: RecoverySettings = Field(default_factory=RecoverySettings)
    policy: ExecutionPolicy = Field(default_factory=ExecutionPolicy)
    budget: Budget = Field(default_factory=Budget)
    retention: Retention = Field(default_factory=Retention)
    work: WorkSettings = Field(default_factory=WorkSettings)

    @property
    def ladder(self) -> list[str]:
        return self.recovery.agent or [self.agent]

    def overridden_by(self, stronger: "Settings") -> "Settings":
        """These settings, with each key that `stronger` sets explicitly taken from it."""
        merged: dict[str, object] = {}
        for key in Settings.model_fields:
            mine, theirs = getattr(self, key), getattr(stronger, key)
            if key not in stronger.model_fields_set:
                if key in self.model_fields_set:
                    merged[key] = mine
            elif isinstance(mine, Model):
                merged[key] = mine.model_copy(update={name: getattr(theirs, name) for name in theirs.model_fields_set})
            else:
                merged[key] = mine | theirs if isinstance(mine, dict) else theirs
        return Settings.model_validate(merged)


class RunOptions(Model):
    """The flags of `execute`, `recover`, `verify`, `work` and `resume`."""

    agent: Texts = []
    agent_command: ShellCommand | None = None
    max_attempts: Count | None = None
    max_time: Timeout | None = None
    max_cost: float | None = Field(None, ge=0)
    keep_changes: bool = False
    allow_test_edits: bool = False
    fail_on_flaky: bool = False
    require_verified: bool = False
    base: str | None = None
    hidden: Texts = []
    reviewer: str | None = None
    no_input: bool = False
    defer_approvals: bool = False
    commit: bool = False
    isolate: bool | None = None
    revert: bool | None = None
    sandbox: bool | None = None
    dry_run: bool = False
    only: Texts = []
    report_dir: str | None = None
    notify: ShellCommand | None = None
    jobs: Jobs | None = None

    def as_settings(self) -> Settings:
        """The settings that these flags override."""
        ladder = [*self.agent, *([COMMAND_AGENT] if self.agent_command else [])]
        recovery = {"agent": ladder or None, "max_attempts": self.max_attempts, "revert": self.revert}
        budget = {"max_time": self.max_time, "max_cost_usd": self.max_cost}
        flags = {
            "agent": next((name for name in ladder if name != BUILTIN), BUILTIN) if ladder else None,
            "agents": {COMMAND_AGENT: {"command": self.agent_command}} if self.agent_command else None,
            "base": self.base,
            "hidden": self.hidden or None,
            "reviewer": self.reviewer or None,
            "isolate": self.isolate,
            "sandbox": self.sandbox,
            "notify": self.notify,
            "recovery": _given(recovery),
            "budget": _given(budget),
            "work": {"jobs": self.jobs} if self.jobs else None,
        }
        return Settings.model_validate(_given(flags))


def _given(values: Mapping[str, object]) -> dict[str, object]:
    return {key: value for key, value in values.items() if value is not None}
