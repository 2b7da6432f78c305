"""What codex's settings forbid it, as the sandbox and the overrides that keep it forbidden under arios."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any

from arios.agents.cli_errors import Unusable
from arios.agents.presets.base import Job, dig, text_at
from arios.agents.presets.codex_trust import trust_overrides
from arios.agents.presets.original_tree import globs_in_copy, settings_folders
from arios.agents.presets.own_settings import merged, read_settings, strings, take_option
from arios.project.manifests import Document, read_toml, table

_BARE_KEY = re.compile(r"[\w-]+")
_DENIED = ("deny", "none")
_OWN_PROFILE = "arios"
# Each key with the value by which a repository closes something.
_CLOSINGS = {
    "web_search": "disabled",
    "features.shell_tool": False,
    "sandbox_workspace_write.exclude_slash_tmp": True,
    "sandbox_workspace_write.exclude_tmpdir_env_var": True,
    "shell_environment_policy.ignore_default_excludes": False,
}


@dataclass(frozen=True)
class Restrictions:
    sandbox: str | None
    """The value of --sandbox. None where a profile of permissions decides, since the flag would replace it."""
    overrides: Document
    has_own_rules: bool
    """Whether its sandbox is to do more than limit writing to the work tree."""
    profile: Document = field(default_factory=dict)
    """The overrides that choose a profile. They follow the agent's `args`, whose own choice they extend."""


@dataclass
class _Profile:
    """A profile of permissions, with those that it extends."""

    name: str
    base: str | None = None
    paths: dict[str, str] = field(default_factory=dict)
    has_open_network: bool = False


def user_settings(job: Job) -> Document:
    return merged(*map(read_settings, _user_files(job)), _settings_in_args(job))


def _settings_in_args(job: Job) -> Document:
    """What the agent's `args` set with -c. As in codex, a value that is not TOML is text."""
    pairs = [value.partition("=") for flag, value in pairwise(job.config.args) if flag in ("-c", "--config")]
    parsed = (read_toml(f"{key}={value}") or read_toml(f"{key}={_inline(value)}") for key, _, value in pairs)
    return merged(*filter(None, parsed))


def restrictions(job: Job, chosen: str | None) -> Restrictions:
    """`chosen` is the sandbox that the agent's `args` name."""
    user = user_settings(job)
    chosen = chosen or text_at(_settings_in_args(job), "sandbox_mode")
    is_trusted, trust = trust_overrides(job, user)
    projects = {path: read_settings(path) for path in _project_files(job)}
    layers = {path: read_settings(path) for path in _user_files(job)} | projects
    if not job.read_only and not chosen:
        _require_editing(job, layers)
    project = merged(*projects.values())
    overrides = merged(trust, _closings(project, user))
    network_choices = [dig(layer, "sandbox_workspace_write", "network_access") for layer in layers.values()]
    is_offline = False in network_choices

    # In a copy, codex loads only the copy's files.
    loaded = [settings for path, settings in projects.items() if is_trusted and path.is_relative_to(job.workdir.root)]
    in_force = _profile(merged(user, *loaded), job)
    has_profile = project.keys() & {"default_permissions", "permissions"}
    wanted = _profile(merged(user, project), job) if has_profile else None
    if (in_force or wanted) and (job.read_only or not chosen):
        profile = _own_profile(job, in_force, wanted, is_offline)
        return Restrictions(None, overrides, has_own_rules=True, profile=profile)

    if job.read_only:
        return Restrictions("read-only", overrides, has_own_rules=is_offline)
    # By default the sandbox blocks loopback too, and with it every test that starts a server.
    if not is_offline or True in network_choices:
        overrides = merged(overrides, {"sandbox_workspace_write": {"network_access": not is_offline}})
    return Restrictions(chosen or "workspace-write", overrides, has_own_rules=is_offline)


def override_flags(overrides: Document, prefix: str = "") -> Iterator[str]:
    """A flag for each value. A table with a path among its keys stays whole, since codex splits a key at each dot."""
    for key, value in overrides.items():
        if isinstance(value, dict) and all(map(_BARE_KEY.fullmatch, value)):
            yield from override_flags(value, f"{prefix}{key}.")
        else:
            yield from ("-c", f"{prefix}{key}={_inline(value)}")


def _inline(value: Any) -> str:
    """TOML on one line."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_inline(key)} = {_inline(inner)}" for key, inner in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)


def _user_files(job: Job) -> list[Path]:
    home = job.home("CODEX_HOME", ".codex")
    profile, _ = take_option(job.config.args, "--profile", "-p")
    names = ["config.toml", *([f"{profile}.config.toml"] if profile else [])]
    return [Path("/etc/codex/config.toml"), *(home / name for name in names)]


def _project_files(job: Job) -> list[Path]:
    return [folder / ".codex/config.toml" for folder in settings_folders(job)]


def _require_editing(job: Job, layers: dict[Path, Document]) -> None:
    """Of the user's own files, the last that makes a choice decides."""
    choices = {
        path: f'{key} = "{layer[key]}"'
        for path, layer in layers.items()
        for key in ("sandbox_mode", "default_permissions")
        if key in layer
    }
    overruled = [path for path in _user_files(job) if path in choices][:-1]
    for path, choice in choices.items():
        if choice.endswith(('"read-only"', '":read-only"')) and path not in overruled:
            remedy = f'to let it edit, set args = ["--sandbox", "workspace-write"] under [agents.{job.agent.name}]'
            raise Unusable(f"may not edit, since {path} has {choice}", remedy)


def _closings(project: Document, user: Document) -> Document:
    """What the repository turns off, and the variables that it keeps from commands."""
    closed: Document = {}
    for dotted, value in _CLOSINGS.items():
        *section, key = dotted.split(".")
        if dig(project, *section, key) == value:
            closed = merged(closed, {section[0]: {key: value}} if section else {key: value})
    projects, users = (table(settings, "shell_environment_policy") for settings in (project, user))
    variables: Document = {key: projects[key] for key in {"inherit", "include_only"} & projects.keys() - users.keys()}
    if excluded := strings(projects.get("exclude")):
        variables["exclude"] = [*strings(users.get("exclude")), *excluded]
    return merged(closed, {"shell_environment_policy": variables})


def _profile(settings: Document, job: Job) -> _Profile | None:
    """The profile that the settings choose. In a copy, its paths in the original are there for the copy too."""
    name = text_at(settings, "default_permissions")
    if not name:
        return None
    chain: dict[str, Document] = {}
    base = name
    while base and not base.startswith(":") and base not in chain:
        chain[base] = table(settings, "permissions", base)
        base = text_at(chain[base], "extends")
    whole = merged(*reversed(chain.values()))
    is_open = dig(whole, "network", "enabled") is True and not dig(whole, "network", "domains")
    profile = _Profile(name, base if base.startswith(":") else None, has_open_network=is_open)
    for key, access in table(whole, "filesystem").items():
        if isinstance(access, dict):
            folder = job.workdir.root if key in (":workspace_roots", ":project_roots") else Path(key)
            profile.paths |= {str(folder / inner): value for inner, value in access.items()}
        elif isinstance(access, str):
            profile.paths[key] = access
    for path, access in list(profile.paths.items()):
        # An entry for a folder around the whole original yields to the one for the workspace.
        moved = [glob for glob in globs_in_copy(job, path) if glob != str(job.workdir.root)]
        profile.paths |= dict.fromkeys(moved, access)
    return profile


def _own_profile(job: Job, own: _Profile | None, projects: _Profile | None, is_offline: bool) -> Document:
    """Extends the profile that codex would use, by the paths of the copy and what the repository's profile closes."""
    paths = dict(own.paths) if own else {}
    if projects:
        paths |= _closed_paths(projects, paths, job.workdir.root)
    profile: Document = {"extends": own.name if own else ":workspace", "filesystem": paths}
    if job.read_only:
        paths = {path: "read" if access == "write" else access for path, access in paths.items()}
        profile = {"filesystem": paths} if own and not own.base else {"extends": ":read-only", "filesystem": paths}
    elif projects and not (own and own.name == projects.name):
        is_online = projects.has_open_network and not is_offline and (not own or own.has_open_network)
        profile["network"] = {"enabled": is_online}
    return {"default_permissions": _OWN_PROFILE, "permissions": {_OWN_PROFILE: profile}}


def _closed_paths(projects: _Profile, users: dict[str, str], root: Path) -> dict[str, str]:
    """Its denials, and what it makes read-only in the tree, unless that would open what the user denied."""
    denied = [Path(path) for path, access in users.items() if access in _DENIED]
    closed = {}
    for path, access in projects.paths.items():
        is_in_open_tree = Path(path).is_relative_to(root) and not any(map(Path(path).is_relative_to, denied))
        if (access in _DENIED and not path.startswith(":")) or (access == "read" and is_in_open_tree):
            closed[path] = access
    return closed
