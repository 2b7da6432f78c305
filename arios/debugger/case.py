"""The red checkpoint as the rules see it: each check with its command, folder and log, and the project's files."""

import os
import re
import shutil
from functools import cached_property
from pathlib import Path

from arios.checkpoint.env_files import readable_variables
from arios.debugger.history import History
from arios.debugger.project_files import ProjectFiles
from arios.process.command import command_environment
from arios.process.supervisor import Supervisor
from arios.process.text import plain_text
from arios.process.workdir import Workdir
from arios.project.commands import Invocation
from arios.project.paths import has_test_name
from arios.project.scripts import reached
from arios.project.tree import DiskTree
from arios.schema.checkpoint import Check, CheckpointConfig
from arios.schema.plan import Step
from arios.schema.protocol import AgentRequest
from arios.schema.results import CheckpointResult, CheckResult
from arios.workspace.location import locate

_LOG_END_BYTES = 500_000
_LONGEST_LINE = 1000
_PARSED_BYTES = 2_500_000


class Case:
    def __init__(self, request: AgentRequest, result: CheckpointResult, project: Path, supervisor: Supervisor) -> None:
        location = locate(project)
        self.project = location.project
        self.root = location.root
        self.supervisor = supervisor
        self.result = result
        self.config = request.checkpoint_config or CheckpointConfig()
        self.env_file_variables = readable_variables(Workdir(self.project, self.root, supervisor), self.config)
        self.attempts = [attempt for attempt in request.previous_attempts if not attempt.earlier_run]
        self.history = History(supervisor, self.project, location.git_dir is not None)
        self.tree = ProjectFiles(self.project, self.history, [*request.protected, *self.config.protect])
        self.work_tree = DiskTree(self.root)
        """For manifests and scripts, which may lie above the project. The folders of commands are paths in it."""
        self.checks = [CheckRun(self, check, request.log_dir) for check in result.checks]
        self.failed = [check for check in self.checks if check.result.status == "failed"]
        self.doubts: list[str] = []
        """Faults that a rule saw and would not fix, for whoever takes over."""

    @cached_property
    def evidence(self) -> str:
        """What the failing checks and the app printed, and the failures that rolled-back attempts brought out."""
        logs = [check.log for check in self.checks if check in self.failed or check.name == "start"]
        messages = [f"{failure.location} {failure.message}" for failure in self.result.failures]
        uncovered = [attempt.detail for attempt in self.attempts if attempt.outcome == "no_progress"]
        lines = "\n".join([*messages, *logs, *uncovered]).splitlines()
        return "\n".join(dict.fromkeys(line[:_LONGEST_LINE] for line in lines))

    @cached_property
    def failed_calls(self) -> list[Invocation]:
        return [call for check in self.failed for call in check.calls]

    def evidence_matching(self, pattern: re.Pattern[str]) -> str:
        return "\n".join(filter(pattern.search, self.evidence.splitlines()))

    def sources(self, suffixes: tuple[str, ...]) -> list[str]:
        """Return the files worth parsing: all of a small project, and of a large one first those named or changed."""
        named = {os.path.basename(word).strip("'\"(),") for word in self.evidence.replace(":", " ").split()}

        def rank(path: str) -> tuple[bool, bool, bool]:
            return path not in self.history.changed, os.path.basename(path) not in named, has_test_name(path)

        return self.tree.within(sorted(self.tree.sources(suffixes), key=rank), _PARSED_BYTES)


class CheckRun:
    """One check of the checkpoint: how it was run, and what it printed."""

    def __init__(self, case: Case, result: CheckResult, log_dir: str | None) -> None:
        config = case.config
        check = config.named_checks.get(result.name) or Check(run=result.command or "true")
        self._case = case
        self._command = config.stage_commands.get(result.name) or check.run or ""
        self._timeout = max(check.timeout or 0, config.timeout)
        self.result = result
        self.name = result.name
        self.fix = check.fix
        self.cwd = case.work_tree.resolve(str(case.project), check.cwd or config.cwd or "")
        self._declared_variables = {"CI": "true", **config.env, **check.env}
        self.variables = case.env_file_variables | self._declared_variables
        self.environment = command_environment(case.root / self.cwd, case.root, self.variables)
        self.failures = [failure for failure in case.result.failures if failure.check == self.name]
        log = _read_log(Path(log_dir, result.log)) if log_dir and result.log else ""
        self.log = log or result.output

    @cached_property
    def calls(self) -> list[Invocation]:
        """The simple commands that the check runs, directly or through scripts."""
        return reached(self._case.work_tree, self._command, self.cwd)

    @property
    def folders(self) -> list[str]:
        """The folders in which the check runs something."""
        return list(dict.fromkeys([self.cwd, *(call.cwd for call in self.calls)]))

    def which(self, program: str) -> str | None:
        return shutil.which(program, path=self.environment.get("PATH"))

    def step(self, command: str, cwd: str | None = None) -> Step:
        """Return a step that runs the command with the check's variables and timeout, by default in its folder."""
        folder = os.path.relpath(self._case.root / (self.cwd if cwd is None else cwd), self._case.project)
        # arios adds the variables of the env files itself, so that no plan stores them.
        variables = self._declared_variables
        return Step(run=command, cwd=None if folder == "." else folder, env=variables, timeout=self._timeout)


def captured(pattern: re.Pattern[str], text: str) -> set[str]:
    """Return the names that a pattern finds. Each of its alternatives has one group."""
    return {"".join(groups) for groups in pattern.findall(text)}


def _read_log(path: Path) -> str:
    """Return the start and the end of a log."""
    try:
        with path.open("rb") as stream:
            head = stream.read(_LOG_END_BYTES)
            stream.seek(max(len(head), path.stat().st_size - _LOG_END_BYTES))
            return plain_text(head + stream.read(_LOG_END_BYTES))
    except OSError:
        return ""
