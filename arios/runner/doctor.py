"""What is usable here, and how to fix the rest. Calls no model, runs no check and writes nothing in the tree."""

import os
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from arios.agents.health import agent_health
from arios.agents.programs import leading_words, missing_program
from arios.agents.resolution import resolve_agent
from arios.checkpoint.pages.browsers import what_pages_lack
from arios.checkpoint.verifier import checks_of
from arios.journal.database import check_integrity
from arios.journal.store import Journal
from arios.knowledge.damage import check_store, damaged_stores
from arios.knowledge.search import MODEL_VARIABLE
from arios.knowledge.store import Store
from arios.loading.checkpoints import FOLDER, load_checkpoint
from arios.loading.documents import documents_in
from arios.loading.references import check_agents
from arios.loading.settings import load_settings, settings_file
from arios.process.command import Command
from arios.process.extras import how_to_add_extra
from arios.process.supervisor import Supervisor
from arios.process.workdir import Workdir
from arios.project.detection import detect
from arios.project.missing_programs import missing_programs
from arios.project.tree import DiskTree
from arios.runner.sandbox_scratch import sweep_scratch_folders
from arios.runner.sandboxing import sandbox_problem
from arios.schema.checkpoint import CheckpointConfig
from arios.schema.config import PRESETS, Settings
from arios.schema.errors import AriosError, InvalidInput, StorageError, StoreDamaged
from arios.schema.plan import DEFAULT_CHECKPOINT
from arios.workspace.copies.pool import disk_use, sweep, work_folder
from arios.workspace.location import Location, locate
from arios.workspace.store import SnapshotsDamaged
from arios.workspace.store_health import stores_set_aside, verify_store

Status = Literal["ok", "absent", "warning", "error"]
"""Only "error" is something that this project is set to use and can't."""

_TIMEOUT = 30.0
_SMALLEST_FREE_SPACE = 100 * 2**20
_FIND_MODULE = "import importlib.util, sys; sys.exit(0 if importlib.util.find_spec(sys.argv[1]) else 3)"
_INSTALL = "install it and the project's dependencies, or correct the command"


@dataclass(frozen=True)
class Finding:
    area: Literal["tools", "config", "agents", "checkpoints", "state"]
    name: str
    status: Status
    detail: str
    remedy: str | None = None


def examine(project: Path) -> list[Finding]:
    location = locate(project)
    sweep_scratch_folders()
    with Supervisor() as supervisor, supervisor.handling_signals():
        workdir = Workdir(location.project, location.root, supervisor)
        settings, config_findings = _settings(location.project)
        return [
            *(_tool(name, workdir) for name in ("bash", "git")),
            *config_findings,
            *_agents(settings, workdir),
            *_checkpoints(workdir),
            *([_sandbox(location)] if settings.sandbox else []),
            _state(location),
            _work_copies(location),
            *_snapshots(location),
            *_knowledge(location),
            _search(),
        ]


def _sandbox(location: Location) -> Finding:
    if problem := sandbox_problem(location):
        return Finding("tools", "sandbox", "error", *problem)
    return Finding("tools", "sandbox", "ok", "bubblewrap starts")


def _tool(name: str, workdir: Workdir) -> Finding:
    outcome = workdir.run(Command([name, "--version"], workdir.project, os.environ, _TIMEOUT))
    if outcome.ok:
        return Finding("tools", name, "ok", outcome.tail.partition("\n")[0])
    return Finding("tools", name, "error", "not found, or does not start", "install it, and put it on PATH")


def _refusals(area: Literal["config", "checkpoints"], name: str, error: InvalidInput) -> Iterator[Finding]:
    for message in error.messages:
        cause, separator, remedy = message.rpartition("; ")
        yield Finding(area, name, "error", *((cause, remedy) if separator else (message, "correct the file")))


def _settings(project: Path) -> tuple[Settings, list[Finding]]:
    try:
        settings = load_settings(project)
        check_agents(settings)
    except InvalidInput as error:
        return Settings(), list(_refusals("config", "arios.toml", error))
    found = "valid" if settings_file(project) else "none, which is fine"
    detail = f"{found}; steps go to {settings.agent}, repairs to {', then '.join(settings.ladder)}"
    return settings, [Finding("config", "arios.toml", "ok", detail)]


def _agents(settings: Settings, workdir: Workdir) -> Iterator[Finding]:
    configured = dict.fromkeys([settings.agent, *settings.ladder, *settings.agents])
    for name in dict.fromkeys([*configured, *PRESETS]):
        agent = resolve_agent(name, settings)
        health = agent_health(agent, workdir, ask_cli=name in configured)
        statuses: dict[str, Status] = {"usable": "ok", "doubtful": "warning"}
        status = statuses.get(health.state, "error" if name in configured else "absent")
        played_by = f"{agent.preset}: " if agent.preset not in (None, name) else ""
        yield Finding("agents", name, status, played_by + health.detail, health.remedy)


def _checkpoints(workdir: Workdir) -> Iterator[Finding]:
    try:
        names = [path.stem for path in documents_in(workdir.project / FOLDER) if path.is_file()]
    except InvalidInput as error:
        yield from _refusals("checkpoints", FOLDER, error)
        return
    for name in dict.fromkeys([DEFAULT_CHECKPOINT, *names]):
        try:
            config = load_checkpoint(name, workdir.project)
        except InvalidInput as error:
            yield from _refusals("checkpoints", name, error)
            continue
        if config is None:
            yield from _detected(workdir, has_others=bool(names))
        elif problems := list(_missing_tools(name, config, workdir)):
            yield from problems
        else:
            yield _usable(name, config)


def _usable(name: str, config: CheckpointConfig) -> Finding:
    return Finding("checkpoints", name, "ok", ", ".join(config.check_names))


def _detected(workdir: Workdir, has_others: bool) -> Iterator[Finding]:
    """What `arios verify` would meet. It is no error in a project that has checkpoints under other names."""
    name = DEFAULT_CHECKPOINT
    detection = detect(workdir)
    unusable: Status = "absent" if has_others else "error"
    if detection.obstacle:
        cause, _, remedy = detection.obstacle.rpartition("; ")
        yield Finding("checkpoints", name, unusable, cause or remedy, remedy if cause else _INSTALL)
    elif not detection.config:
        remedy = f"write {FOLDER}/{name}.toml with a `test_command`"
        if detection.inner_projects:
            remedy = f"run `arios init`, which looks in {', '.join(detection.inner_projects)}"
        yield Finding("checkpoints", name, unusable, "nothing to check was found, so `arios verify` can't run", remedy)
    else:
        yield from list(_missing_tools(name, detection.config, workdir)) or [_usable(name, detection.config)]
        for claim in (*detection.unverified, *detection.warnings):
            yield Finding("checkpoints", name, "warning", claim, f"see to that, or write {FOLDER}/{name}.toml")


def _missing_tools(name: str, config: CheckpointConfig, workdir: Workdir) -> Iterator[Finding]:
    if any(check.page for check in config.checks) and (lack := what_pages_lack()):
        yield Finding("checkpoints", name, "error", *lack)
    commands = {label: check for label, check in checks_of(config).items() if check.run}
    for number, (label, check) in enumerate(commands.items()):
        cwd = workdir.folder(check.cwd)
        if not cwd.is_dir():
            cause, remedy = f"the folder `{check.cwd}` does not exist", "create it, or correct `cwd`"
        else:
            cause, remedy = _what_it_lacks(check.run or "", cwd, check.env, workdir) or "", _INSTALL
        # The setup may install it, and the build may produce it.
        may_appear = number > 0 and (config.setup_command or (config.build_command and "does not exist" in cause))
        if cause:
            remedy = f"unless an earlier command provides it, {remedy}" if may_appear else remedy
            yield Finding("checkpoints", name, "warning" if may_appear else "error", f"{label}: {cause}", remedy)


def _what_it_lacks(command: str, cwd: Path, env: Mapping[str, str], workdir: Workdir) -> str | None:
    environment = workdir.environment(cwd, env)
    if cause := missing_program(command, cwd, environment):
        return cause
    match leading_words(command):
        case [python, "-m", module, *_] if os.path.basename(python).startswith("python"):
            argv = [python, "-B", "-c", _FIND_MODULE, module.partition(".")[0]]
            if workdir.run(Command(argv, cwd, environment, _TIMEOUT)).exit_code == 3:
                return f"`{python}` has no module `{module}`"
    tree = DiskTree(workdir.root)
    missing = missing_programs(tree, workdir, command, tree.resolve("", str(cwd)), env)
    return f"`{missing[0]}` is not on PATH" if missing else None


def _work_copies(location: Location) -> Finding:
    """Removes those that a crash left, and measures the others."""
    folder = work_folder()
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    is_writable = os.path.isdir(nearest) and os.access(nearest, os.W_OK | os.X_OK)
    if not is_writable or folder.is_relative_to(location.root):
        cause = "is inside the project" if is_writable else "can't be written"
        remedy = "set ARIOS_WORK_DIR to a folder outside the project that you can write to"
        return Finding("state", "work copies", "warning", f"none can be made, since {folder} {cause}", remedy)
    sweep()
    count, size = disk_use()
    return Finding("state", "work copies", "ok", f"{folder}; copies: {count}, taking {size / 2**20:,.1f} MB")


def _snapshots(location: Location) -> Iterator[Finding]:
    try:
        verify_store(location.state_dir)
    except SnapshotsDamaged as damage:
        remedy = "the next repair sets them aside; earlier runs then can't be rolled back"
        yield Finding("state", "snapshots", "warning", f"they are damaged ({damage.cause})", remedy)
    except StorageError as error:
        cause, _, remedy = str(error).rpartition("; ")
        yield Finding("state", "snapshots", "error", cause, remedy)
    for folder in stores_set_aside(location.state_dir):
        yield Finding("state", "snapshots", "warning", f"damaged ones were set aside in {folder}", "delete that folder")


def _state(location: Location) -> Finding:
    folder, elsewhere = location.state_dir, "set ARIOS_STATE_DIR to a folder that you can write to"
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if not (os.path.isdir(nearest) and os.access(nearest, os.W_OK | os.X_OK)):
        return Finding("state", "folder", "error", f"{folder} can't be written", elsewhere)
    try:
        with Journal(folder, location.project_dir, read_only=True) as journal:
            runs = len(journal.runs())
        check_integrity(journal.path)
    except AriosError as error:
        cause, _, remedy = str(error).partition(". ")
        return Finding("state", "journal", "error", cause, remedy or elsewhere)
    if (free := shutil.disk_usage(nearest).free) < _SMALLEST_FREE_SPACE:
        return Finding("state", "folder", "warning", f"{folder} has {free // 2**20} MB free", "free some disk space")
    return Finding("state", "folder", "ok", f"{folder}; runs recorded: {runs}")


def _search() -> Finding:
    if os.environ.get(MODEL_VARIABLE) == "off":
        return Finding("state", "knowledge search", "ok", f"by keywords only, since {MODEL_VARIABLE} is off")
    if find_spec("fastembed"):
        return Finding("state", "knowledge search", "ok", "by keywords, and by meaning if the model can be loaded")
    return Finding("state", "knowledge search", "absent", "by keywords only", how_to_add_extra("semantic"))


def _knowledge(location: Location) -> Iterator[Finding]:
    store = Store(location.state_dir)
    try:
        check_store(store)
    except AriosError as error:
        cause, _, remedy = str(error).partition(". ")
        if isinstance(error, StoreDamaged):
            remedy = "restore it from a backup; otherwise the next repair sets it aside and starts an empty one"
        yield Finding("state", "knowledge", "error", cause, remedy)
    for path in damaged_stores(store):
        remedy = "delete it, or rescue what it holds with the `.recover` command of sqlite3"
        yield Finding("state", "knowledge", "warning", f"a damaged store was set aside as {path}", remedy)
