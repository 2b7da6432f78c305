"""aider. It edits only the files that it is given or told of, and runs no command."""

import os
import re
from pathlib import Path

from arios.agents.cli_errors import CliError, classify
from arios.agents.presets.aider_settings import original_ignore_file, program, without_dotenv_overrides
from arios.agents.presets.base import Cli, Job, Launch, Output, Reading, dig, events, option
from arios.agents.sources import looks_secret, relevant_sources

_FLAGS = [
    *("--yes-always", "--no-pretty", "--no-stream", "--no-fancy-input", "--no-detect-urls", "--no-notifications"),
    *("--no-check-update", "--no-show-release-notes", "--no-show-model-warnings"),
    # It would answer yes to its own question about telemetry, and remember that.
    "--no-analytics",
    # It commits by default, and keeps its histories and a map in the tree.
    *("--no-auto-commits", "--no-dirty-commits", "--no-gitignore", "--map-tokens", "0"),
    *("--chat-history-file", os.devnull, "--input-history-file", os.devnull),
    # The repository's configuration can name commands, which would run unasked.
    *("--no-auto-lint", "--no-auto-test", "--no-suggest-shell-commands", "--load", os.devnull),
]
_HISTORY = "llm-history.txt"
# It logs its events to this file even with telemetry off. Nothing that it prints marks the end of its work.
_EVENTS = "events.jsonl"
_LAST_EVENT = "Completed --message-file"
_MOST_FILES = 10
_LARGEST_FILE = 100_000
_TOKENS = re.compile(r"^Tokens: (\d+(?:\.\d+)?)(k?) sent, (?:[^\n]{0,80}, )?(\d+(?:\.\d+)?)(k?) received\.", re.M)
_COST = re.compile(r"Cost: \$[\d.]{1,20} message, \$(\d{1,9}\.\d{1,12}) session\.")
_FAILED_REQUEST = re.compile(r"^litellm\.\w+(?:Error|Timeout)?: .*", re.M)
_NO_KEY = "No LLM model was specified and no API keys were provided."
_RESPONSE = re.compile(r"^LLM RESPONSE \d{4}-\S+\n((?:ASSISTANT .*\n)*)", re.M)


def _launch(job: Job) -> Launch:
    for name in (_HISTORY, _EVENTS):
        (job.folder / name).unlink(missing_ok=True)
    in_git = (job.workdir.root / ".git").exists()
    env_file, kept_variables = without_dotenv_overrides(job)
    argv = [
        *program(job),
        *("--message-file", job.write("message.md", job.message), *_FLAGS),
        *("--llm-history-file", str(job.folder / _HISTORY), "--analytics-log", str(job.folder / _EVENTS)),
        *option("--env-file", env_file),
        *option("--aiderignore", original_ignore_file(job)),
        *([] if in_git else ["--no-git"]),
        *(["--chat-mode", "ask", "--dry-run"] if job.read_only else []),
        *option("--model", job.config.model),
        *job.config.args,
        *map(str, _files(job, in_git)),
    ]
    git_settings = job.environment.get("GIT_CONFIG_PARAMETERS", "")
    environment = {
        # It would wrap its errors, open a browser at any address in them, and stage the files that it creates.
        "COLUMNS": "10000",
        "BROWSER": "true",
        "GIT_INDEX_FILE": str(job.folder / "index"),
        "PYTHONUNBUFFERED": "1",
        # Lacking an author, it writes a made-up one into the repository's configuration.
        "GIT_CONFIG_PARAMETERS": f"{git_settings} 'user.name=-' 'user.email=-'".strip(),
    }
    return Launch(argv, None, environment, kept_variables)


def _files(job: Job, in_git: bool) -> list[Path]:
    """The files that it starts with: those that the failure, or else the prompt, leads to."""
    result = job.request.checkpoint
    text = "\n".join(check.output for check in result.checks) if result else job.request.prompt
    sources = relevant_sources(job.request, text[:50_000], job.workdir.project, job.workdir.root)
    files = [source.path for source in sources if len(source.text) <= _LARGEST_FILE][:_MOST_FILES]
    top = job.cwd.resolve()
    if files and not in_git and Path(os.path.commonpath([file.parent for file in files])) != top:
        # Outside git its paths are relative to the folder that its files share, which must be the project.
        others = [path for path in top.iterdir() if path.is_file() and not looks_secret(path.name)]
        return [*files, min(others, key=os.path.getsize)] if others else []
    return files


def _read(output: Output) -> Reading:
    """Its errors and its model's words share stdout, and it exits 0. But every answer is followed by a token count."""
    reading = Reading(is_complete=_finished_in(output.folder))
    answered_up_to = 0
    for count in _TOKENS.finditer(output.stdout):
        reading.spend(None, float(count[1]) * (1000 if count[2] else 1), float(count[3]) * (1000 if count[4] else 1))
        answered_up_to = count.end()
    if costs := _COST.findall(output.stdout):
        reading.spend(float(costs[-1]))
    if errors := _FAILED_REQUEST.findall(output.stdout, answered_up_to):
        reading.cli_error = classify(errors[-1])
    elif _NO_KEY in output.stdout and not answered_up_to:
        reading.cli_error = CliError("login", _NO_KEY)
    history = output.folder / _HISTORY
    if history.exists():
        answers = _RESPONSE.findall(history.read_text(encoding="utf-8", errors="replace"))
        reading.text = re.sub(r"^ASSISTANT ", "", next(filter(None, reversed(answers)), ""), flags=re.M)
    elif not reading.cli_error:
        reading.text = output.stdout
    return reading


def _finished_in(folder: Path) -> bool:
    path = folder / _EVENTS
    logged = events(path.read_text(errors="replace") if path.is_file() else "")
    return any(dig(event, "properties", "reason") == _LAST_EVENT for event in logged)


def _retrying(line: str) -> CliError | None:
    if line.strip() == _NO_KEY:
        return CliError("login", _NO_KEY, is_final=True)
    return classify(line) if _FAILED_REQUEST.match(line) else None


CLI = Cli(
    install="pipx install aider-chat --force",
    login="set a valid key for its model, such as OPENAI_API_KEY or ANTHROPIC_API_KEY",
    login_signs=("*_API_KEY", "~/.aider.conf.yml", "~/.aider/oauth-keys.env"),
    ignored_keys={
        "CLAUDE_API_KEY": "ANTHROPIC_API_KEY",
        "CODEX_API_KEY": "OPENAI_API_KEY",
        "GOOGLE_GENERATIVE_AI_API_KEY": "GEMINI_API_KEY",
    },
    own_files=lambda job: [job.home("HOME", "") / ".aider"],
    writes_to_job_folder=True,
    launch=_launch,
    read=_read,
    finished_in=_finished_in,
    retrying=_retrying,
    progress=lambda line: bool(_TOKENS.match(line)),
)
