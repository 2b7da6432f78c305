"""The agents that speak arios's protocol themselves: any command, and the built-in debugger."""

import json
import os
import re
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

from arios.agents.presets.base import Job, Launch
from arios.agents.programs import working_pipelines
from arios.process.command import shell
from arios.project.commands import Invocation

# As the shell's $0, this starts its own complaints and not those of the scripts that it runs.
_SHELL_NAME = "arios-agent"
_BOOTSTRAP = (
    "import json, runpy, sys; sys.path[:] = json.loads(sys.argv.pop(1)); "
    "runpy.run_module(sys.argv.pop(1), run_name='__main__', alter_sys=True)"
)


def launch_command(job: Job) -> Launch:
    return Launch(shell_argv(job), job.request.prompt)


def shell_argv(job: Job, added: Sequence[str] = ()) -> list[str]:
    script = job.config.own_program or ""
    if args := [*added, *job.config.args]:
        script = f"{script.rstrip()} {shlex.join(args)}"
    return [*shell(script), _SHELL_NAME]


def failure_to_start(command: str, exit_code: int | None, stderr: str) -> str | None:
    """The complaint, if the agent's own program could not be run, and not just something that it went on to run."""
    pipelines = working_pipelines(command) if exit_code in (126, 127) else []
    if not pipelines:
        return None
    # A launcher such as `env` complains in its own name.
    has_launcher = Invocation(tuple(pipelines[0])).start > 0
    speaker = f"(?:{re.escape(pipelines[0][0])}|{_SHELL_NAME})" if has_launcher else _SHELL_NAME
    complaints: list[str] = re.findall(rf"^{speaker}: (?:\w+ \d+: )?(.+)", stderr, re.MULTILINE)
    if complaints and (len(pipelines) == 1 or complaints[0].partition(": ")[0] == pipelines[0][0]):
        return complaints[0]
    return None


def launch_builtin(job: Job) -> Launch:
    return Launch([*module_argv("arios.debugger", job.workdir.root), *job.config.args], job.request.prompt)


def module_argv(module: str, root: Path) -> list[str]:
    """Runs one of arios's own modules as a program."""
    return [sys.executable, "-I", "-X", "utf8", "-c", _BOOTSTRAP, json.dumps(_import_path(root)), module]


def _import_path(root: Path) -> list[str]:
    """Where this process finds its modules, however it was installed, without the project's own folders."""
    home = Path(__file__).resolve().parents[3]
    installation = [Path(sys.prefix).resolve(), Path(sys.base_prefix).resolve()]

    def is_projects(entry: Path) -> bool:
        is_installed = "site-packages" in entry.parts or any(map(entry.is_relative_to, installation))
        return entry.is_relative_to(root.resolve()) and not is_installed

    entries = [Path(entry).resolve() for entry in sys.path if os.path.isabs(entry)]
    return [str(entry) for entry in [*(entry for entry in entries if not is_projects(entry)), home]]
