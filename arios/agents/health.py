"""Whether an agent looks usable, found without a request to any model."""

import fnmatch
import os
import re
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from arios.agents.cli_errors import CliError, Unusable, refusal_to_start
from arios.agents.presets.base import Cli, Job, Launch
from arios.agents.remedies import login_remedy, misplaced_key, unusable
from arios.agents.reply import last_json_object
from arios.agents.resolution import Agent, how_to_install, what_is_missing
from arios.process.command import Command, Outcome
from arios.process.workdir import Workdir
from arios.schema.protocol import AgentRequest

_TIMEOUT = 30.0
_FLAG = re.compile(r"--[a-zA-Z][\w-]*")
# It has a mention, so that the flags for one are among those tried.
_REQUEST = AgentRequest(kind="step", prompt="@nothing")


@dataclass(frozen=True)
class Health:
    state: Literal["usable", "doubtful", "unusable"]
    detail: str
    remedy: str | None = None


def agent_health(agent: Agent, workdir: Workdir, ask_cli: bool) -> Health:
    """With `ask_cli`, a CLI is also asked for its version, flags, sandbox and login. A command is never run."""
    if cause := what_is_missing(agent, workdir):
        return Health("unusable", f"not installed: {cause}", how_to_install(agent))
    if not agent.cli:
        return Health("usable", "needs no model or key" if agent.preset else f"runs `{agent.config.command}`")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        job = Job(agent, _REQUEST, workdir, folder, folder / "log", workdir.project, read_only=agent.config.read_only)
        try:
            return _cli_health(job, agent.cli, ask_cli)
        except Unusable as error:
            return Health("unusable", error.cause, error.remedy)


def require_own_sandbox(job: Job, cli: Cli, launch: Launch) -> None:
    """Without its sandbox, a CLI would pay for a turn in which no command can run."""
    if launch.probe:
        outcome = job.workdir.run(Command(launch.probe, job.cwd, launch.environment(job), _TIMEOUT))
        refusal = None if outcome.ok else refusal_to_start(outcome.tail)
        if refusal and refusal.kind == "sandbox":
            raise unusable(job, cli, refusal)


def _cli_health(job: Job, cli: Cli, ask_cli: bool) -> Health:
    launch = cli.launch(job)
    if job.config.acp:
        return Health("usable", f"runs `{job.config.acp}` over ACP (not tried)")
    installed = "installed"
    is_logged_in = None
    if ask_cli:
        version = _ask(job, ["--version"])
        if version.timed_out:
            cause = f"installed, but did not tell its version within {_TIMEOUT:.0f} seconds"
            return Health("doubtful", cause, f"see whether `{job.agent.preset} --version` works")
        if version.exit_code:
            if refusal := refusal_to_start(version.tail):
                raise unusable(job, cli, refusal)
            raise Unusable(f"does not start: {version.tail.strip()[-200:]}", how_to_install(job.agent))
        installed = version.output.decode(errors="replace").strip().partition("\n")[0][:60] or installed
        require_flags(job, cli, launch, installed)
        require_own_sandbox(replace(job, cwd=job.folder), cli, launch)
        is_logged_in = _is_logged_in(job, cli)
    variables = cli.key_variables(job)
    if is_logged_in or variables == []:
        return Health("usable", f"{installed}, with a login or key (not tried)")
    if is_logged_in is False:
        raise Unusable(f"{installed}, but not logged in", login_remedy(job, cli))
    heeded = {name: value for name, value in job.environment.items() if name not in cli.ignored_keys}
    if sign := next(filter(None, (_present(sign, heeded) for sign in variables or cli.login_signs)), None):
        return Health("usable", f"{installed}, with {sign} (not tried)")
    if ignored := misplaced_key(job, cli):
        raise Unusable(f"{installed}, but its only key is in {ignored}", login_remedy(job, cli))
    return Health("doubtful", f"{installed}, but no key or login was found", login_remedy(job, cli))


def require_flags(job: Job, cli: Cli, launch: Launch, version: str = "this version") -> None:
    """Refuse a CLI whose help lacks arios's flags. The user's `args` are left out, since some flags are unlisted."""
    answer = _ask(job, cli.help)
    listed = set(_FLAG.findall((answer.output + answer.stderr).decode(errors="replace")))
    passed = [word for word in launch.argv if _FLAG.fullmatch(word) and word not in job.config.args]
    if listed - {"--help"} and (unknown := [flag for flag in passed if flag not in listed]):
        raise unusable(job, cli, CliError("version", f"{version} has no {', '.join(unknown)}"))


def _is_logged_in(job: Job, cli: Cli) -> bool | None:
    """None if it doesn't say. codex overlooks a key in a variable, so only its yes counts."""
    if not cli.login_status:
        return None
    status = _ask(job, cli.login_status)
    if status.ok and re.search("^Logged in", status.tail, re.M):
        return True
    answer = (last_json_object(status.output.decode(errors="replace")) or {}).get("loggedIn")
    return answer if isinstance(answer, bool) else None


def _ask(job: Job, arguments: Sequence[str]) -> Outcome:
    # Away from the project, whose settings it would read and where it might leave files.
    environment = {**job.environment, "PWD": str(job.folder)}
    argv = [job.agent.preset or "", *arguments]
    return job.workdir.run(Command(argv, job.folder, environment, _TIMEOUT, capture=262144, split_stderr=True))


def _present(sign: str, environment: Mapping[str, str]) -> str | None:
    if sign.startswith("~"):
        return sign if os.path.exists(os.path.expanduser(sign)) else None
    return next((name for name in fnmatch.filter(environment, sign) if environment[name]), None)
