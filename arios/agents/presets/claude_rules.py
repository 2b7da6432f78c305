"""What claude is forbidden by settings that it doesn't load under arios, or that name the original of a work copy."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from arios.agents.presets.base import Job, dig
from arios.agents.presets.original_tree import globs_in_copy, main_checkout, settings_folders, text_in_copy
from arios.agents.presets.own_settings import merged, read_settings, strings, take_option
from arios.project.manifests import Document, read_json, table

_PATH_RULE = re.compile(r"(Read|Edit|Write|Glob|Grep)\((.+)\)")
_RULE_IN_ARGS = re.compile(r"\w+\([^()]+\)")
_MANAGED = (Path("/etc/claude-code"), Path("/Library/Application Support/ClaudeCode"))
# The parts of a repository's `sandbox` that open something. Its other parts can name programs, and are left out.
_OPENINGS = {
    "filesystem": ("allowRead", "allowWrite"),
    "network": ("allowedDomains", "allowLocalBinding", "allowUnixSockets", "allowAllUnixSockets"),
}


def denials(job: Job) -> list[str]:
    """The rules for --disallowedTools. Nobody is there to answer an `ask`, so those are among them."""
    own = _user_settings(job)
    users = [rule for settings in own for rule in _denied(settings)]
    users += _RULE_IN_ARGS.findall(" ".join(_denied_in_args(job)))
    questions = [rule for settings in own for rule in _denied(settings, kinds=["ask"])]
    projects = [
        spelling
        for folder, settings in _project_settings(job)
        for rule in _denied(settings)
        for spelling in (rule, *_anchored(rule, folder, job))
    ]
    moved = [spelling for rule in (*users, *projects) for spelling in _in_copy(rule, job)]
    return list(dict.fromkeys([*questions, *projects, *moved]))


def added_settings(job: Job) -> tuple[Document, list[str]]:
    """The value of --settings, which holds the agent's own, and the agent's other `args`."""
    given, args = _settings_in_args(job)
    own = table(merged(*_user_settings(job)), "sandbox")
    projects = [_sandbox_of(folder, settings, job, own) for folder, settings in _project_settings(job)]
    sandbox = merged(*projects, _sandbox_in_copy(own, job))
    if own.get("enabled") or sandbox.get("enabled"):
        # claude asks before it leaves its sandbox, and the permission to use Bash would answer yes.
        sandbox["allowUnsandboxedCommands"] = False
    return merged({"sandbox": sandbox} if sandbox else {}, given), args


def sandbox_in_force(job: Job, added: Document) -> Document:
    return table(merged(*_user_settings(job), added), "sandbox")


def _user_settings(job: Job) -> list[Document]:
    files = [job.home("CLAUDE_CONFIG_DIR", ".claude") / "settings.json"]
    files += [folder / "managed-settings.json" for folder in _MANAGED]
    return [*map(read_settings, files), _settings_in_args(job)[0]]


def _settings_in_args(job: Job) -> tuple[Document, list[str]]:
    """claude takes only the last --settings, so the agent's own can't stay beside arios's."""
    value, others = take_option(job.config.args, "--settings")
    if value is None:
        return {}, others
    if value.lstrip().startswith("{"):
        settings = read_json(value)
    else:
        settings = read_settings(job.cwd / value) if (job.cwd / value).is_file() else None
    # claude says best what is wrong with it.
    return ({}, list(job.config.args)) if settings is None else (settings, others)


def _denied_in_args(job: Job) -> Iterator[str]:
    flag = ""
    for word in job.config.args:
        flag = word.partition("=")[0] if word.startswith("-") else flag
        if flag in ("--disallowedTools", "--disallowed-tools"):
            yield word


def _project_settings(job: Job) -> list[tuple[Path, Document]]:
    """Each with the folder that its paths start from. Worktrees share the local settings of the main checkout."""
    names = ("settings.json", "settings.local.json")
    files = [(folder, folder / ".claude" / name) for folder in settings_folders(job) for name in names]
    files.append((job.workdir.root, main_checkout(job) / ".claude/settings.local.json"))
    return [(folder, read_settings(path)) for folder, path in dict.fromkeys(files)]


def _denied(settings: Document, kinds: Sequence[str] = ("deny", "ask")) -> list[str]:
    rules = [rule for kind in kinds for rule in strings(dig(settings, "permissions", kind))]
    # The others name no tool, and would be taken for a flag.
    return [rule for rule in rules if not rule.startswith("-") and "\0" not in rule]


def _anchored(rule: str, folder: Path, job: Job) -> Iterator[str]:
    """On the command line, a path is relative to where claude starts. `//` begins an absolute one."""
    found = _PATH_RULE.fullmatch(rule)
    if not found or folder == job.cwd or found[2].startswith(("//", "~")):
        return
    tool, path = found.groups()
    at_any_depth = "" if "/" in path.rstrip("/") else "**/"
    yield f"{tool}(/{folder}/{at_any_depth}{path.removeprefix('./').removeprefix('/')})"


def _in_copy(rule: str, job: Job) -> list[str]:
    found = _PATH_RULE.fullmatch(rule)
    if found and found[2].startswith(("//", "~")):
        return [f"{found[1]}(/{glob})" for glob in globs_in_copy(job, found[2].removeprefix("/"))]
    moved = text_in_copy(job, rule)
    return [] if found or moved == rule else [moved]


def _sandbox_of(folder: Path, settings: Document, job: Job, users: Document) -> Document:
    """What a repository's `sandbox` closes. What it opens counts only if the user has no sandbox that it would open."""
    sandbox = table(settings, "sandbox")
    kept: Document = {key: True for key in ("enabled", "failIfUnavailable") if sandbox.get(key) is True}
    parts = {"filesystem": ["denyRead", "denyWrite"], "network": ["deniedDomains"]}
    if not users.get("enabled"):
        parts = {part: [*keys, *_OPENINGS[part]] for part, keys in parts.items()}
        kept |= {key: sandbox[key] for key in ("excludedCommands", "credentials") if key in sandbox}
    for part, keys in parts.items():
        if values := {key: value for key, value in table(sandbox, part).items() if key in keys}:
            kept[part] = values
    for key, paths in table(kept, "filesystem").items():
        kept["filesystem"][key] = [_absolute(path, folder) for path in strings(paths)]
    return merged(kept, _sandbox_in_copy(kept, job))


def _absolute(path: str, folder: Path) -> str:
    return path if path.startswith(("/", "~")) else os.path.normpath(folder / path)


def _sandbox_in_copy(sandbox: Document, job: Job) -> Document:
    """A folder around the whole original is left out: the project is an exception to it, as the copy is."""
    moved = {}
    for key in ("denyRead", "denyWrite"):
        paths = strings(dig(sandbox, "filesystem", key))
        globs = [glob for path in paths for glob in globs_in_copy(job, path) if glob != str(job.workdir.root)]
        if globs:
            moved[key] = globs
    return {"filesystem": moved} if moved else {}
