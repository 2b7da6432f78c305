"""Decides whether codex loads a repository's `.codex`, which is the only way to make it obey the rules there."""

import ast
from collections.abc import Iterator
from pathlib import Path

from arios.agents.cli_errors import Unusable
from arios.agents.presets.base import Job, dig
from arios.agents.presets.original_tree import in_original, main_checkout, require_in_copy
from arios.agents.presets.own_settings import merged, read_settings, read_text
from arios.project.manifests import Document, table

# Keys that start nothing and open nothing, or that arios overrides.
_HARMLESS = ("model", "personality", "project_doc_", "approval_policy", "sandbox_mode", "mcp_servers", "hooks")
# Tables that are harmless without this one key.
_HARMLESS_TABLES = {"sandbox_workspace_write": "writable_roots", "shell_environment_policy": "set"}


def trust_overrides(job: Job, user: Document) -> tuple[bool, Document]:
    """Whether codex will load the repository's settings, and the overrides for this one call that make it do so."""
    is_trusted = _is_trusted(job, user)
    if is_trusted and not job.workdir.original_root:
        return True, {}
    trust = {"projects": {str(job.workdir.root): {"trust_level": "trusted"}}}
    folders = [folder / ".codex" for folder in job.project_folders]
    originals = [in_original(job, folder) for folder in folders]
    obeys_rules = "--ignore-rules" not in job.config.args
    for path in _rule_files(originals) if obeys_rules else ():
        if _forbids(path):
            require_in_copy(job, path)
    # The user has not vouched for what an agent or another commit has put there.
    if is_trusted and _contents(folders) == _contents(originals):
        return True, trust
    forbidding = next(filter(_forbids, _rule_files(folders)), None)
    if not forbidding or not obeys_rules:
        return False, {}
    if opening := next(_openings(folders), None):
        name = forbidding.relative_to(job.workdir.root)
        cause = f"obeys {name} only in a project that it trusts, and would then also obey {opening}"
        remedy = "commit your edits to .codex" if is_trusted else f"trust {main_checkout(job)} in codex"
        raise Unusable(cause, remedy)
    project = merged(*(read_settings(folder / "config.toml") for folder in folders))
    return True, trust | _disarming(project, user)


def _disarming(project: Document, user: Document) -> Document:
    """The overrides that turn off an untrusted repository's servers, and keep the user's values that it replaces."""
    overrides: Document = {"mcp_servers": {name: {"enabled": False} for name in table(project, "mcp_servers")}}
    for name in _HARMLESS_TABLES:
        overrides[name] = {key: value for key, value in table(user, name).items() if key in table(project, name)}
    return overrides


def _is_trusted(job: Job, user: Document) -> bool:
    """Whether the user trusts their own checkout. The nearest folder that has an entry decides."""
    nearest_first = [*(in_original(job, folder) for folder in reversed(job.project_folders)), main_checkout(job)]
    levels = {Path(path).resolve(): dig(entry, "trust_level") for path, entry in table(user, "projects").items()}
    level = next(filter(None, map(levels.get, nearest_first)), None)
    return level == "trusted" or (level is None and "--trust" in job.config.args)


def _rule_files(folders: list[Path]) -> list[Path]:
    return [path for folder in folders for path in sorted(folder.glob("rules/*.rules"))]


def _contents(folders: list[Path]) -> list[str]:
    """Without the hooks, each of which codex has the user trust by its path."""
    settings = [path for folder in folders for path in (folder / "config.toml", *sorted(folder.glob("agents/*")))]
    return [read_text(path) for path in (*settings, *_rule_files(folders))]


def _forbids(path: Path) -> bool:
    return bool(_decisions(path) - {"allow"})


def _decisions(path: Path) -> set[str]:
    """The decisions of a file's rules, which are Starlark. One that is not spelled out may be either kind."""
    unknown = {"allow", "forbidden"}
    try:
        calls = [node for node in ast.walk(ast.parse(read_text(path))) if isinstance(node, ast.Call)]
    except (SyntaxError, ValueError, RecursionError):
        return unknown
    decisions = set()
    for call in calls:
        if not ast.unparse(call.func).endswith("_rule"):
            continue
        given = [*call.args[1:2], *(keyword.value for keyword in call.keywords if keyword.arg in ("decision", None))]
        decision = given[0] if given else ast.Constant("allow")
        decisions |= {str(decision.value)} if isinstance(decision, ast.Constant) else unknown
    return decisions


def _openings(folders: list[Path]) -> Iterator[str]:
    """What trust would let the repository start or open. A command that a rule allows runs outside the sandbox."""
    yield from (f"what {path.name} allows" for path in _rule_files(folders) if "allow" in _decisions(path))
    for folder in folders:
        if (folder / "agents").exists():
            yield ".codex/agents"
        for key, value in read_settings(folder / "config.toml").items():
            if not _is_harmless(key, value):
                yield f"`{key}` in .codex/config.toml"


def _is_harmless(key: str, value: object) -> bool:
    if key in _HARMLESS_TABLES:
        return not dig(value, _HARMLESS_TABLES[key])
    if key == "web_search":
        return value == "disabled"
    return key.startswith(_HARMLESS) and not key.startswith("model_provider")
