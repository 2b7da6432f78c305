"""Keeps the results of checks at commits, one file to a check, shared by every run and copy of a project."""

import os
import shutil
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from arios.checkpoint.dependencies import install_stamps
from arios.checkpoint.env_files import readable_variables
from arios.knowledge.items import digest
from arios.process.workdir import Workdir
from arios.project.scripts import reached
from arios.project.tree import DiskTree
from arios.schema.base import Record
from arios.schema.checkpoint import Check, CheckpointConfig
from arios.schema.results import CheckpointResult, Verification
from arios.schema.version import VERSION

# Results also depend on what no key can hold, such as services and the date.
_KEPT_SECONDS = 7 * 24 * 3600
_MOST_FILES = 200


class _Entry(Record):
    environment: str | None
    verification: Verification


@dataclass(frozen=True)
class BaseResults:
    """The stored results of one project. It is a cache, so a file that can't be read or written only costs a run."""

    state_dir: Path
    project_dir: str

    def get(self, commit: str, config: CheckpointConfig, check: str, environment: str | None) -> Verification | None:
        """Return the check's result at the commit. An `environment` of None, here or in `put`, matches any."""
        path = self._path(commit, config, check)
        try:
            entry = _Entry.model_validate_json(path.read_bytes())
            is_fresh = time.time() - path.stat().st_mtime < _KEPT_SECONDS
        except (OSError, ValueError):
            return None
        is_alike = not environment or entry.environment in (None, environment)
        return entry.verification if is_fresh and is_alike else None

    def put(
        self, commit: str, config: CheckpointConfig, verification: Verification, environment: str | None = None
    ) -> None:
        """Store the result of each check that ran whole and to its end, with the failures that were excused."""
        for check in verification.result.checks:
            if check.exit_code is not None and check.name not in verification.selected:
                entry = _Entry(environment=environment, verification=part_of(verification, check.name))
                with suppress(OSError):
                    self._write(self._path(commit, config, check.name), entry.model_dump_json())

    def _path(self, commit: str, config: CheckpointConfig, check: str) -> Path:
        key = digest([VERSION, self.project_dir, commit, config.model_dump_json(), check])
        return self.state_dir / "base-results" / f"{key}.json"

    def _write(self, path: Path, text: str) -> None:
        path.parent.mkdir(exist_ok=True)
        with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=path.parent, delete=False) as file:
            file.write(text)
        os.replace(file.name, path)
        for old in sorted(path.parent.iterdir(), key=os.path.getmtime)[:-_MOST_FILES]:
            old.unlink()


def part_of(verification: Verification, name: str) -> Verification:
    """Return what one check found, with its known failures among the others."""
    found = [*verification.result.failures, *verification.unlisted, *verification.known]
    checks = [check for check in verification.result.checks if check.name == name]
    failures = [failure for failure in found if failure.check == name and failure.severity == "error"]
    result = CheckpointResult(passed=not failures, checks=checks, failures=failures)
    return Verification(
        result=result,
        test_results={name: verification.test_results.get(name, {})},
        unloadable={name: verification.unloadable.get(name, [])},
    )


def environment_digest(workdir: Workdir, config: CheckpointConfig, check: Check) -> str:
    """Digest what decides a check's result besides the commit: the installed packages and programs, and env files."""
    cwd = workdir.folder(check.cwd)
    tree = DiskTree(workdir.root)
    packages = sorted(os.path.relpath(path, workdir.root) for path, _, _ in install_stamps(cwd, workdir.root))
    search_path = workdir.environment(cwd, check.env).get("PATH")
    programs = []
    for call in reached(tree, check.run or "", tree.resolve("", str(cwd))):
        program = shutil.which(call.program, path=search_path)
        if program and not Path(program).is_relative_to(workdir.root):
            programs.append(f"{program} {os.stat(program).st_mtime_ns}")
    variables = [tree.text(tree.resolve("", str(cwd / ".env"))), readable_variables(workdir, config)]
    return digest([packages, programs, variables])
