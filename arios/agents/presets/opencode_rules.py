"""The variables that restrict opencode: the user's own rules, with the project's and arios's denials after them.

opencode merges the variables into its settings key by key, and then obeys the last rule that matches. A key that the
user has would replace their rule, so each addition gets a key of its own: the tool's name, followed by wildcards.
"""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import dropwhile, groupby, product
from pathlib import Path
from typing import Any, NamedTuple

from arios.agents.cli_errors import Unusable
from arios.agents.presets.base import Job, dig, text_at
from arios.agents.presets.original_tree import settings_folders, text_in_copy
from arios.agents.presets.own_settings import merged, read_settings
from arios.project.manifests import Document, read_json, table


class _Rule(NamedTuple):
    tool: str
    pattern: str
    action: str


_USUAL = [
    *(_Rule(tool, "*", "deny") for tool in ("webfetch", "websearch", "external_directory")),
    *(_Rule("bash", pattern, "deny") for pattern in ("git commit*", "git push*")),
]
_READ_ONLY = [_Rule(tool, "*", "deny") for tool in ("edit", "bash")]
_FILE_NAMES = ("opencode.json", "opencode.jsonc")
_PLACEHOLDER = re.compile(r"\{(env|file):([^{}\n]*)\}")
_FRONT_MATTER = re.compile(r"---\s*?\n(.*?)\n---", re.DOTALL)


def restricting_variables(job: Job) -> dict[str, str]:
    own = _from_variable(job, "OPENCODE_PERMISSION")
    inline = _from_variable(job, "OPENCODE_CONFIG_CONTENT")
    users = [*_user_files(job), inline, {"permission": own}]
    ours = _our_rules(job, own)
    agents = {"build", *(name for settings in users for name in table(settings, "agent"))}
    agents |= set(filter(None, (text_at(settings, "default_agent") for settings in users)))
    users_rules = [rule for settings in users for rule in _rules(settings, sorted(agents))]
    projects = _project_rules(job, users_rules)
    added = [*projects, *_in_copy([*users_rules, *projects], job), *ours]
    # Versions that know no wildcards in keys understand these. A denial of everything can loosen nothing.
    whole_tools = {rule.tool: "deny" for rule in ours if rule.pattern == "*"}
    overrides = {
        # An agent's own rules outrank all others, so the additions must follow those too.
        "agent": {name: {"permission": _with_rules({}, added)} for name in sorted(agents)},
        # It refuses its own questions, since nobody is there. That would otherwise end its turn.
        "experimental": {"continue_loop_on_deny": True},
    }
    for agent in table(inline, "agent").values():
        if isinstance(dig(agent, "permission"), str):
            agent["permission"] = _as_table(agent["permission"])
    return {
        "OPENCODE_PERMISSION": json.dumps(_with_rules(own | whole_tools, added)),
        "OPENCODE_CONFIG_CONTENT": json.dumps(merged(inline, overrides)),
    }


def project_settings(job: Job, folders: list[Path]) -> dict[Path, Document]:
    files = [inner / name for folder in folders for inner in (folder, folder / ".opencode") for name in _FILE_NAMES]
    return {path: _read(job, path) for path in files}


def _read(job: Job, path: Path) -> Document:
    """opencode fills in placeholders before it parses, so one may stand in a pattern or in place of a value."""

    def filled(placeholder: re.Match[str]) -> str:
        value = job.environment.get(placeholder[2]) if placeholder[1] == "env" else None
        return json.dumps(value)[1:-1] if value else "null"

    return read_settings(path, lambda text: _PLACEHOLDER.sub(filled, text))


def _markdown_agents(folders: list[Path], name: str) -> Iterator[Document]:
    """The settings of the agent of that name, wherever a project defines it in Markdown."""
    for folder, kind in product(folders, ("agent", "agents")):
        yield read_settings(folder / ".opencode" / kind / f"{name}.md", _front_matter)


def _front_matter(text: str) -> str:
    """Without the description, in which opencode allows what YAML does not."""
    found = _FRONT_MATTER.match(text)
    return re.sub(r"(?m)^description:.*(?:\n[ \t].*)*", "", found[1]) if found else ""


def _from_variable(job: Job, name: str) -> Document:
    value = read_json(job.environment.get(name, ""))
    if value is None:
        raise Unusable(f"was given an {name} that is no JSON object", "correct that variable")
    return value


def _our_rules(job: Job, own: Document) -> list[_Rule]:
    # Only in arios.toml can a user mean to lift one of arios's own rules.
    allowed = [rule[:2] for rule in _rules({"permission": own}) if rule.action == "allow"]
    lifted = allowed if "OPENCODE_PERMISSION" in job.config.env else []
    usual = [rule for rule in _USUAL if rule[:2] not in lifted]
    return [*usual, *(_READ_ONLY if job.read_only else [])]


def _with_rules(permissions: Document, added: list[_Rule]) -> Document:
    permissions = dict(permissions)
    # A rule that is repeated ranks where it stands last.
    distinct = reversed(dict.fromkeys(reversed(added)))
    for (tool, action), rules in groupby(distinct, lambda rule: (rule.tool, rule.action)):
        key = f"{tool}**"
        while key in permissions:
            key += "*"
        permissions[key] = dict.fromkeys((rule.pattern for rule in rules), action)
    return permissions


def _project_rules(job: Job, users: list[_Rule]) -> list[_Rule]:
    """What it denies or asks about. The exceptions that it makes count only if they can't undo a rule of the user's."""
    folders = settings_folders(job)
    layers = list(project_settings(job, folders).values())
    agent = text_at(merged(*layers), "default_agent") or "build"
    rules = [rule for settings in (*layers, *_markdown_agents(folders, agent)) for rule in _rules(settings, [agent])]
    if any(rule.action != "allow" for rule in users):
        return [rule._replace(action="deny") for rule in rules if rule.action != "allow"]
    return list(dropwhile(lambda rule: rule.action == "allow", rules))


def _in_copy(rules: list[_Rule], job: Job) -> Iterator[_Rule]:
    for rule in rules:
        pattern = text_in_copy(job, rule.pattern)
        if rule.action != "allow" and pattern != rule.pattern:
            yield _Rule(rule.tool, pattern, "deny")


def _user_files(job: Job) -> list[Document]:
    folders = [job.home("XDG_CONFIG_HOME", ".config") / "opencode", job.home("OPENCODE_CONFIG_DIR", ".opencode")]
    files = [folder / name for folder in (*folders, Path("/etc/opencode")) for name in ("config.json", *_FILE_NAMES)]
    if named := job.environment.get("OPENCODE_CONFIG"):
        files.append(job.cwd / named)
    return [_read(job, path) for path in files]


def _rules(settings: Document, agents: Sequence[str] = ("build",)) -> Iterator[_Rule]:
    """In the order in which opencode ranks them. `build` is the agent that it uses by default."""
    for section in (settings, *(table(settings, "agent", name) for name in agents)):
        for tool, is_on in table(section, "tools").items():
            if is_on in (False, "false"):
                yield _Rule("edit" if tool in ("write", "patch") else tool, "*", "deny")
        for tool, patterns in _as_table(section.get("permission")).items():
            for pattern, action in _as_table(patterns).items():
                if action in ("allow", "ask", "deny"):
                    yield _Rule(tool, pattern, action)


def _as_table(value: Any) -> Document:
    """A bare action holds for everything."""
    return value if isinstance(value, dict) else {"*": value}
