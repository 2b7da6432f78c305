"""The policy that keeps gemini to what arios, the user and the repository forbid."""

import re
from collections.abc import Iterator
from pathlib import Path

import tomli_w

from arios.agents.presets.base import Job, dig
from arios.agents.presets.original_tree import in_original, require_in_copy, settings_folders, text_in_copy
from arios.agents.presets.own_settings import read_settings, strings, take_option
from arios.project.manifests import Document

# Leaving plan mode is approved unasked, and grants everything.
_NEVER = {"toolName": ["enter_plan_mode", "exit_plan_mode", "web_fetch", "google_web_search", "save_memory"]}
_SHELL = "run_shell_command"
_CHANGING_TOOLS = ["write_file", "replace", _SHELL]
_READING_TOOLS = ["read_file", "read_many_files", "list_directory", "glob", "grep_search"]
_NO_COMMITS = {"toolName": _SHELL, "commandPrefix": ["git commit", "git push"]}
_TOOL_RULE = re.compile(r"([\w*-]+)(?:\((.+)\))?")
_OLD_TOOL_NAMES = {"ShellTool": _SHELL, "WriteFileTool": "write_file", "EditTool": "replace"}
_HIGHEST = 999
_DENY = {"decision": "deny", "priority": _HIGHEST}


def user_settings(job: Job) -> Document:
    return read_settings(job.home("GEMINI_CLI_HOME", "") / ".gemini/settings.json")


def project_settings(job: Job) -> list[Document]:
    return [read_settings(folder / ".gemini/settings.json") for folder in settings_folders(job)]


def forbids_yolo(job: Job) -> bool:
    return any(dig(each, "security", "disableYoloMode") for each in (user_settings(job), *project_settings(job)))


def policy_flags(job: Job) -> list[str]:
    """Writes the policy. Naming it would drop the user's own, so those are named too."""
    for folder in job.project_folders:
        require_in_copy(job, in_original(job, folder) / ".geminiignore")
    own_paths = _own_policies(job)
    given, _ = take_option(job.config.args, "--policy")
    users = [rule for path in filter(None, [*own_paths, given]) for rule in _rules_at(job, job.cwd / path)]
    policy = job.write("policy.toml", tomli_w.dumps({"rule": _added_rules(job, users)}))
    return [word for path in (policy, *own_paths) for word in ("--policy", path)]


def _added_rules(job: Job, users: list[Document]) -> list[Document]:
    """arios's own rules, the repository's, denials for the user's questions, and all of them again for a copy."""
    denied = [_NEVER, {"toolName": _CHANGING_TOOLS} if job.read_only else _NO_COMMITS]
    own = user_settings(job)
    for settings in (*project_settings(job), _only_questions(own)):
        denied += _denials(settings)
    users_denials = [rule | _DENY for rule in _denials(own)]
    is_restricted = forbids_yolo(job) or any(map(_forbids, [*users_denials, *users]))
    rules = [
        *(rule | _DENY for rule in denied),
        *_project_rules(job, keeps_exceptions=not is_restricted),
        *(_unasked(rule) for rule in users if rule.get("decision") == "ask_user"),
    ]
    in_force = [*rules, *map(_unasked, users), *users_denials]
    return [*rules, *(moved for rule in in_force if (moved := _in_copy(rule, job)) != rule)]


def _only_questions(settings: Document) -> Document:
    return {"tools": {"confirmationRequired": dig(settings, "tools", "confirmationRequired")}}


def _own_policies(job: Job) -> list[str]:
    default = job.home("GEMINI_CLI_HOME", "") / ".gemini/policies"
    return strings(user_settings(job).get("policyPaths")) or ([str(default)] if default.is_dir() else [])


def _rules_at(job: Job, path: Path) -> Iterator[Document]:
    """The rules of a policy file, or of a folder of them."""
    if "~" in path.parts:
        path = job.home("HOME", "").joinpath(*path.parts[path.parts.index("~") + 1 :])
    for file in sorted(path.glob("*.toml")) if path.is_dir() else [path]:
        rules = read_settings(file).get("rule")
        yield from (rule for rule in (rules if isinstance(rules, list) else []) if isinstance(rule, dict))


def _forbids(rule: Document) -> bool:
    return rule.get("decision") in ("deny", "ask_user")


def _priority(rule: Document) -> int:
    priority = rule.get("priority")
    return priority if isinstance(priority, int) else 0


def _unasked(rule: Document) -> Document:
    """Nobody is there to answer, so a question becomes a denial that just outranks it."""
    if rule.get("decision") != "ask_user":
        return rule
    return rule | {"decision": "deny", "priority": min(_priority(rule) + 1, _HIGHEST)}


def _project_rules(job: Job, keeps_exceptions: bool) -> list[Document]:
    """The repository's policies. What they allow could undo a denial of the user's, if there is one."""
    rules = []
    for folder, settings in zip(settings_folders(job), project_settings(job), strict=True):
        for path in (".gemini/policies", *strings(settings.get("policyPaths"))):
            rules += [rule for rule in _rules_at(job, folder / path) if rule not in rules]
    if not keeps_exceptions or all(map(_forbids, rules)):
        return [rule | _DENY for rule in rules if _forbids(rule)]
    return [_unasked(rule | {"priority": min(_priority(rule), _HIGHEST - 1)}) for rule in rules]


def _denials(settings: Document) -> Iterator[Document]:
    """What settings forbid. gemini reads a project's only in a folder that the user has trusted."""
    excluded = [dig(settings, "tools", "exclude"), dig(settings, "tools", "confirmationRequired")]
    for entry in (entry for entries in (*excluded, settings.get("excludeTools")) for entry in strings(entries)):
        if found := _TOOL_RULE.fullmatch(entry):
            name = _OLD_TOOL_NAMES.get(found[1], found[1])
            yield {"toolName": name, "commandPrefix": found[2]} if name == _SHELL and found[2] else {"toolName": name}
    if core := dig(settings, "tools", "core"):
        allowed = [_OLD_TOOL_NAMES.get(name, name) for name in strings(core)]
        yield from ({"toolName": name} for name in (*_CHANGING_TOOLS, *_READING_TOOLS) if name not in allowed)


def _in_copy(rule: Document, job: Job) -> Document:
    original = job.workdir.original_root
    if not original:
        return rule
    moved = dict(rule)
    prefixes = strings(rule.get("commandPrefix"))
    if (in_copy := [text_in_copy(job, prefix) for prefix in prefixes]) != prefixes:
        moved["commandPrefix"] = in_copy
    # In a regular expression, any punctuation of the path may be escaped.
    spelled = "".join(each if each.isalnum() else rf"\\?{re.escape(each)}" for each in str(original))
    escaped_copy = re.escape(str(job.workdir.root))
    for key in ("argsPattern", "commandRegex"):
        if isinstance(rule.get(key), str):
            moved[key] = re.sub(rf"{spelled}(?![\w-])", lambda _: escaped_copy, rule[key])
    return moved
