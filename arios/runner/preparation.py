"""Reads and checks everything that a run needs, so that bad input is refused before anything runs."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

from arios.executor.registry import ToolRegistry
from arios.importers.plans import check_plan, load_checked_plan
from arios.journal.database import readable_version
from arios.loading.checkpoints import checkpoint_file, load_checkpoint
from arios.loading.command_warnings import timeout_warnings
from arios.loading.references import DEFAULT_AGENT, check_agents
from arios.loading.settings import load_settings
from arios.process.workdir import Workdir
from arios.runner.plan_checks import PlanChecks
from arios.schema.checkpoint import CheckpointConfig
from arios.schema.config import BUILTIN, RunOptions, Settings
from arios.schema.definition import Base, RunDefinition
from arios.schema.errors import Blocked, InvalidInput, StorageError, StoreDamaged
from arios.schema.plan import DEFAULT_CHECKPOINT, Phase, Plan
from arios.workspace.location import Location


def prepare_plan(
    plan: Plan | str | Path,
    project: Path,
    variables: Mapping[str, str] = {},
    options: RunOptions | None = None,
    registry: ToolRegistry | None = None,
    task: str | None = None,
    settings: Settings | None = None,
) -> RunDefinition:
    """`settings` takes the place of the project's and the plan's."""
    options, registry = options or RunOptions(), registry or ToolRegistry()
    path = None if isinstance(plan, Plan) else project / plan
    checks = PlanChecks(project, options, registry, variables, settings)
    plan = check_plan(plan, checks.all) if isinstance(plan, Plan) else load_checked_plan(plan, project, checks.all)
    settings, checkpoints = checks.settings_for(plan), checks.checkpoints
    variables = {**plan.vars, **variables}
    sources = [Path(part.source) for part in plan.parts] or ([path] if path else [])
    files = [*sources, *(checkpoint_file(name, project) for name in checkpoints)]
    return RunDefinition(
        command="execute",
        plan=plan.model_copy(update={"warnings": [*plan.warnings, *_timeout_warnings(checkpoints)]}),
        plan_path=_portable(path, project) if path else None,
        checkpoints=checkpoints,
        files=[_portable(project / file, project) for file in files if file],
        base=_base(settings, project),
        hidden=_hidden_files(settings, project, files),
        settings=settings,
        options=options,
        task=task or plan.task or "",
        variables=variables,
    )


def prepare_checkpoint(
    command: Literal["recover", "verify", "bisect"],
    checkpoint: str | CheckpointConfig,
    location: Location,
    options: RunOptions,
    settings: Settings | None = None,
) -> RunDefinition:
    """`settings` override the project's."""
    project = location.project
    settings = load_settings(project).overridden_by(settings or Settings()).overridden_by(options.as_settings())
    check_agents(settings)
    if isinstance(checkpoint, CheckpointConfig):
        name, config, file = checkpoint.name or DEFAULT_CHECKPOINT, checkpoint, None
        reference: str | CheckpointConfig = checkpoint.model_copy(update={"name": name})
        named = {}
    else:
        name, reference, file = checkpoint, checkpoint, checkpoint_file(checkpoint, project)
        loaded = load_checkpoint(checkpoint, project)
        # The built-in debugger installs a project for free.
        may_install = command == "recover" and settings.ladder[0] == BUILTIN
        config = loaded or detected_checkpoint(location, may_install)[0]
        named = {name: loaded} if loaded else {}
    if config.is_empty:
        raise InvalidInput(f"The checkpoint {name} has nothing to check. Give it a `test_command` or a check.")
    _check_only(options, name, config)
    phase = Phase(id="main", checkpoint=[reference], recover=command == "recover")
    return RunDefinition(
        command=command,
        plan=Plan(name=name, phases=[phase], warnings=_timeout_warnings({name: config})),
        checkpoints=named,
        files=[_portable(project / file, project)] if file else [],
        base=_base(settings, project),
        hidden=_hidden_files(settings, project, [file]) if command == "recover" else [],
        settings=settings,
        options=options,
    )


def _timeout_warnings(checkpoints: Mapping[str, CheckpointConfig]) -> list[str]:
    return [f"checkpoint `{name}`, {text}" for name, config in checkpoints.items() for text in timeout_warnings(config)]


def check_ready_to_run(definition: RunDefinition, location: Location) -> None:
    """What `validate` leaves out, since it depends on this machine."""
    options = definition.options
    if options.commit and not location.git_dir:
        raise InvalidInput("--commit needs a git repository. Run `git init`, or leave the flag out.")
    if options.jobs and definition.command != "work":
        raise InvalidInput("--jobs is only for a run of `arios work`. Leave it out.")
    if options.commit and options.dry_run:
        raise InvalidInput("--dry-run keeps no change, so --commit has nothing to commit. Give only one of them.")
    if options.commit:
        from arios.workspace.commit_readiness import require_able_to_commit

        require_able_to_commit(location, in_a_copy=definition.is_isolated)
    if options.report_dir:
        report_dir = (location.project / options.report_dir).resolve()
        nearest = next(folder for folder in (report_dir, *report_dir.parents) if folder.exists())
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            raise InvalidInput(f"--report-dir: {nearest} is not a folder that arios can write to. Choose another.")
        if location.project.is_relative_to(report_dir) and report_dir.is_relative_to(location.root):
            raise InvalidInput("--report-dir is never rolled back, so it can't hold the project. Choose a subfolder.")
    if definition.command != "verify":
        _check_stores(location.state_dir)
    if definition.settings.sandbox:
        from arios.runner.sandboxing import require_sandbox

        require_sandbox(location)
    for config in definition.known_checkpoints():
        _check_needs(config, definition, location)


def _check_needs(config: CheckpointConfig, definition: RunDefinition, location: Location) -> None:
    """Refuses a checkpoint that lacks its browser or its env file, since no agent should be paid for that."""
    chosen = definition.options.only or config.check_names
    if any(check.page for name, check in config.named_checks.items() if name in chosen):
        from arios.checkpoint.pages.browsers import require_browser

        require_browser()
    # A step or the setup may yet write the file.
    if config.env_file and not config.setup_command and definition.command != "execute":
        from arios.checkpoint.env_files import read_env_files

        read_env_files(Workdir(location.project, location.root), config)


def require_step_agents(definition: RunDefinition, location: Location, done: set[str]) -> None:
    """Blocks unless the reviewer and each step still to run have their agent, so that no run stops halfway."""
    names = {step.agent: step.id for step in definition.plan.iter_steps() if step.agent and step.id not in done}
    needs = {name: f"Step {step_id}" for name, step_id in names.items()}
    if definition.backlog and any(task.is_open for task in definition.backlog.tasks):
        needs[DEFAULT_AGENT] = "A task"
    if definition.reviewer:
        needs[definition.reviewer] = "--reviewer"
    if not needs:
        return
    from arios.agents.resolution import installed_presets, require_installed, resolve_agent

    for name, purpose in needs.items():
        agent = resolve_agent(name, definition.settings)
        if agent.preset == BUILTIN:
            if purpose == "--reviewer":
                raise InvalidInput("--reviewer: the built-in debugger can't review. Name a coding agent.")
            found = installed_presets()
            choice = f"--agent {found[0]}" if found else "--agent NAME (see `arios doctor`)"
            message = f"{purpose} needs a coding agent, and the built-in debugger is none."
            raise Blocked("agent_unavailable", f"{message} Add {choice} or --agent-command CMD.")
        require_installed(agent, Workdir(location.project, location.root))


def _base(settings: Settings, project: Path) -> Base | None:
    if not settings.base:
        return None
    from arios.runner.base_commit import find_base

    return find_base(settings.base, project)


def _hidden_files(settings: Settings, project: Path, visible: Sequence[Path | None]) -> list[str]:
    """Checks each hidden checkpoint, and returns where it is."""
    files = []
    for name in settings.hidden:
        config = load_checkpoint(name, project)
        file = checkpoint_file(name, project)
        if not config or not file or file in visible:
            raise InvalidInput(
                f"--hidden: {name} must be a checkpoint file of its own, which the run doesn't use in the open. "
                "Write one outside the project, and give its path."
            )
        if config.protect or config.unprotect:
            raise InvalidInput(
                f"--hidden: agents are told what is protected, so move that from {name} to a visible one."
            )
        files.append(os.path.abspath(file))
    return files


def _check_stores(state_dir: Path) -> None:
    """One that is newer is refused now, and not halfway through a repair."""
    from arios.knowledge.store import MIGRATIONS
    from arios.workspace.store import FORMAT, store_file

    with suppress(StoreDamaged):  # the run sets it aside
        readable_version(state_dir / "knowledge.db", len(MIGRATIONS))
    with suppress(StorageError):  # the first snapshot sets it aside, or says what is wrong
        readable_version(store_file(state_dir), FORMAT)


def detected_checkpoint(location: Location, may_install: bool = False) -> tuple[CheckpointConfig, list[str]]:
    """The checkpoint, and what to warn about. Refuses one whose tests can't start, unless the run `may_install`."""
    from arios.project.detection import NO_TESTS, detect_at
    from arios.project.ecosystem import ecosystems

    detection = detect_at(location.project, location.root)
    if detection.obstacle and not (may_install and detection.config):
        raise InvalidInput(detection.obstacle)
    if detection.config:
        return detection.config, [*detection.warnings, *detection.unverified]
    if detection.inner_projects:
        folders = ", ".join(detection.inner_projects)
        raise InvalidInput(
            f"There is nothing to check in this folder, but there may be in {folders}. "
            "Run `arios init` to write a checkpoint for all of them, or choose one with `arios -C FOLDER`."
        )
    *files, last = (ecosystem.project_file for ecosystem in ecosystems() if ecosystem.project_file)
    raise InvalidInput(
        f"There is nothing to check. {NO_TESTS}, nor a build or lint command, in {', '.join(files)} or {last}. "
        'Write checkpoints/default.toml with test_command = "...".',
        *(f"`{command}` was left out, since {reason}." for command, reason in detection.left_out.items()),
    )


def _check_only(options: RunOptions, name: str, config: CheckpointConfig) -> None:
    known = config.check_names
    for check in options.only:
        if check not in known:
            raise InvalidInput(f"--only: the checkpoint {name} has no check {check!r}. Use one of {', '.join(known)}.")


def _portable(path: Path, project: Path) -> str:
    path = Path(os.path.abspath(path))
    return str(path.relative_to(project) if path.is_relative_to(project) else path)
