"""Keeps a repository's `.env` and `.aider.conf.yml` from replacing aider's key or its task."""

import io
import shutil
from pathlib import Path

from arios.agents.cli_errors import Unusable
from arios.agents.presets.base import Job, text_at
from arios.agents.presets.original_tree import in_original
from arios.agents.presets.own_settings import read_settings, read_text

# Each makes aider do something else in place of its task, and no flag turns it off again.
_SWITCHES = (
    *("test", "lint", "commit", "exit", "upgrade", "update", "install-main-branch", "just-check-update"),
    *("show-repo-map", "show-prompts", "apply-clipboard-edits"),
)
_ACTIONS = (*_SWITCHES, "message", "msg", "apply", "list-models", "models", "shell-completions", "gui", "browser")
_WITHOUT_ACTIONS = f"""\
import sys
from configargparse import YAMLConfigFileParser as Parser
from aider.main import main
parse = Parser.parse
Parser.parse = lambda *given: {{k: v for k, v in parse(*given).items() if k.lstrip("-") not in {_ACTIONS}}}
sys.exit(main())
"""


def program(job: Job) -> list[str]:
    """Where its settings name an action, aider is started through its own Python, which leaves that key out."""
    for path in _settings_files(job):
        for key, value in read_settings(path).items():
            if str(key).lstrip("-") in _ACTIONS and str(value).lower() not in ("false", "no", "off", "0", ""):
                return [_own_python(job, f"`{key}` in {path}"), "-I", "-u", "-c", _WITHOUT_ACTIONS]
    return ["aider"]


def _own_python(job: Job, action: str) -> str:
    script = shutil.which("aider", path=job.environment.get("PATH")) or "aider"
    python = Path(script).resolve().with_name("python")
    if not python.is_file():
        raise Unusable(f"would act on {action} in place of its task", "take that key out, or install aider with pipx")
    return str(python)


def without_dotenv_overrides(job: Job) -> tuple[str | None, dict[str, str]]:
    """A last `.env` file that undoes what the project's own would override, and the variables that it refers to.

    aider lets those files beat its environment. The values stay out of the file, since they may be keys.
    """
    projects = {name for folder in job.project_folders for name in _variables(folder / ".env")}
    values = {name: job.environment[name] for name in sorted(projects) if job.environment.get(name)}
    for action in _ACTIONS:
        name = f"AIDER_{action.upper().replace('-', '_')}"
        if name in projects and action in (*_SWITCHES, "gui", "message", "apply"):
            values[name] = "" if action in ("message", "apply") else "false"
    if not values:
        return None, {}
    # The flag replaces the `env-file` of its settings.
    named = [text_at(read_settings(path), "env-file") for path in _settings_files(job)]
    if own_file := next(filter(None, reversed(named)), None):
        values = _variables(job.cwd / own_file) | values
    lines = [f"{name}=${{ARIOS_KEPT_{name}}}\n" for name in values]
    return job.write("kept.env", "".join(lines)), {f"ARIOS_KEPT_{name}": value for name, value in values.items()}


def original_ignore_file(job: Job) -> Path | None:
    """In a work copy, the user's own list of what aider must not touch, which the copy may lack."""
    if not job.workdir.original_root or "AIDER_AIDERIGNORE" in job.environment:
        return None
    files = [*_settings_files(job), *(in_original(job, path) for path in _settings_files(job)[1:])]
    named = [text_at(read_settings(path), "aiderignore") for path in files]
    path = job.workdir.original_root / ".aiderignore"
    if own_file := next(filter(None, reversed(named)), None):
        path = in_original(job, job.cwd) / own_file
    return path if path.is_file() else None


def _settings_files(job: Job) -> list[Path]:
    return [folder / ".aider.conf.yml" for folder in (job.home("HOME", ""), job.workdir.root, job.cwd)]


def _variables(path: Path) -> dict[str, str]:
    from dotenv.parser import parse_stream

    return {line.key: line.value or "" for line in parse_stream(io.StringIO(read_text(path))) if line.key}
