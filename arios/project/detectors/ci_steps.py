"""Reads what a project's CI runs on a change, and its pre-commit hooks."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from arios.project.manifests import Document, read_yaml, table
from arios.project.tree import Tree, joined

_WORKFLOW_FOLDERS = (".github/workflows", ".forgejo/workflows", ".gitea/workflows")
_CHANGE_EVENTS = {"push", "pull_request", "pull_request_target", "merge_group", "workflow_call"}
_MOST_STEPS = 500


@dataclass(frozen=True)
class CiStep:
    script: str
    cwd: str = ""
    env: Mapping[str, str] = field(default_factory=dict)
    obstacle: str | None = None
    """Why it can't be taken for a check as it is."""
    action: str = ""
    """What a step without a script uses."""
    is_shell: bool = True


@dataclass(frozen=True)
class Hook:
    id: str
    entry: str
    """The command of a hook that the project defines itself."""
    arguments: list[str]
    is_narrowed: bool
    """It is given only some of the files."""


def ci_steps(tree: Tree) -> list[CiStep]:
    """The steps of GitHub Actions and its kin, GitLab, CircleCI and Travis. A file that doesn't parse has none."""
    steps: list[CiStep] = []
    readers = {".gitlab-ci.yml": _gitlab, ".circleci/config.yml": _circleci, ".travis.yml": _travis}
    for folder in _WORKFLOW_FOLDERS:
        readers |= {f"{folder}/{name}": _actions for name in tree.names_in(folder) if name.endswith((".yml", ".yaml"))}
    for path, read in readers.items():
        for step in read(table(read_yaml(tree.text(path)))) if tree.has(path) else ():
            if len(steps) == _MOST_STEPS:
                return steps
            if step not in steps:
                steps.append(step)
    return steps


def pre_commit_hooks(tree: Tree, project: str) -> list[Hook]:
    path = tree.nearest(project, ".pre-commit-config.yaml")
    config = table(read_yaml(tree.text(path))) if path else {}
    hooks = (hook for repository in _tables(config.get("repos")) for hook in _tables(repository.get("hooks")))
    return [
        Hook(
            _text(hook.get("id")),
            _text(hook.get("entry")),
            _texts(hook.get("args")),
            any(key in each for key in ("files", "exclude") for each in (hook, config)),
        )
        for hook in hooks
        if _texts(hook.get("stages")) != ["manual"]
    ]


def _actions(config: Document) -> Iterator[CiStep]:
    if not _runs_on_a_change(config.get("on")):
        return
    for job in map(table, table(config, "jobs").values()):
        defaults = table(config, "defaults", "run") | table(job, "defaults", "run")
        steps = _tables(job.get("steps")) or [job]  # which then uses another workflow
        toolchains = [_text(step.get("uses")) + _text(table(step, "with").get("toolchain")) for step in steps]
        is_nightly = any("nightly" in toolchain for toolchain in toolchains)
        for step in steps:
            settings = defaults | step
            obstacles = {
                "its job starts services": job.get("services"),
                "CI lets it fail": "true" in (job.get("continue-on-error"), step.get("continue-on-error")),
                "its job runs on another system": re.match("windows|macos", _text(job.get("runs-on"))),
                "its job uses a nightly toolchain": is_nightly,
            }
            variables = table(config, "env") | table(job, "env") | table(step, "env")
            yield CiStep(
                _text(step.get("run")),
                joined(_text(settings.get("working-directory"))),
                {name: _text(value) for name, value in variables.items()},
                next((reason for reason, holds in obstacles.items() if holds), None),
                _text(step.get("uses")).partition("@")[0],
                bool(re.match("bash|sh", _text(settings.get("shell")) or "sh")),
            )


def _runs_on_a_change(events: object) -> bool:
    """Releases and scheduled jobs say nothing about how a change is checked."""
    names = set(table(events) or _texts(events))
    if set(table(events, "push")) == {"tags"}:
        names.remove("push")
    return bool(names & _CHANGE_EVENTS)


def _gitlab(config: Document) -> Iterator[CiStep]:
    for job in map(table, config.values()):
        obstacles = {
            "its job starts services": job.get("services") or config.get("services"),
            "CI lets it fail": job.get("allow_failure") == "true",
            "its job is started by hand": job.get("when") == "manual",
        }
        obstacle = next((reason for reason, holds in obstacles.items() if holds), None)
        variables = table(config, "variables") | table(job, "variables")
        env = {name: _text(value) for name, value in variables.items()}
        if lines := [*_texts(job.get("before_script")), *_texts(job.get("script"))]:
            yield CiStep("\n".join(lines), env=env, obstacle=obstacle)


def _circleci(config: Document) -> Iterator[CiStep]:
    for job in map(table, table(config, "jobs").values()):
        obstacle = "its job starts services" if len(_tables(job.get("docker"))) > 1 else None
        for step in _tables(job.get("steps")):
            run = table(step, "run")
            if script := _text(run.get("command") or step.get("run")):
                yield CiStep(script, joined(_text(run.get("working_directory"))), obstacle=obstacle)


def _travis(config: Document) -> Iterator[CiStep]:
    obstacle = "its job starts services" if config.get("services") else None
    for script in _texts(config.get("script")):
        yield CiStep(script, obstacle=obstacle)


def _text(value: object) -> str:
    return value if isinstance(value, str) else ""


def _texts(value: object) -> list[str]:
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)]


def _tables(value: object) -> list[Document]:
    return [table(each) for each in value] if isinstance(value, list) else []
