"""What a detector is given to find a project's checks, and what it answers."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from arios.process.workdir import Workdir
from arios.project.asking import ask
from arios.project.detectors.ci_steps import CiStep, Hook, ci_steps, pre_commit_hooks
from arios.project.tree import Tree, joined


@dataclass
class Survey:
    tree: Tree
    project: str
    workdir: Workdir
    """For asking what is installed."""
    is_fresh: bool = False
    """The checks are for a fresh clone, which has only what their setup installs."""

    @property
    def folder(self) -> Path:
        return self.workdir.root / self.project

    def has(self, name: str) -> bool:
        return self.tree.has(joined(self.project, name))

    def holds(self, path: str) -> bool:
        """Whether the project has this file, or a folder of this name that is not empty."""
        return self.has(path) or bool(self.tree.names_in(joined(self.project, path)))

    def text(self, name: str) -> str:
        return self.tree.text(joined(self.project, name))

    @cached_property
    def env(self) -> dict[str, str]:
        return self.workdir.environment(self.folder, {})

    def finds(self, program: str) -> bool:
        return shutil.which(program, path=self.env.get("PATH")) is not None

    def answers(self, argv: Sequence[str]) -> str | None:
        """What a program prints in the project's folder, or None if it fails."""
        return ask(self.workdir, argv, self.folder, self.env)

    def lock_file(self, *names: str) -> str | None:
        """The nearest of these files. For a fresh clone, not one that git doesn't track."""
        path = next(filter(None, (self.tree.nearest(self.project, name) for name in names)), None)
        if path and self.is_fresh and self.answers(["git", "ls-files", "--", f":(top,literal){path}"]) == "":
            return None
        return path

    @cached_property
    def ci_steps(self) -> list[CiStep]:
        return ci_steps(self.tree)

    @cached_property
    def hooks(self) -> list[Hook]:
        return pre_commit_hooks(self.tree, self.project)


@dataclass(frozen=True)
class Found:
    """A command that checks the project."""

    purpose: str
    """build, test, lint, typecheck or format."""
    command: str
    label: str = ""
    """What tells it from others of its purpose. Only one without a label can be a stage of the checkpoint."""
    cwd: str = ""
    """From the project's folder."""
    lacks: str | None = None
    """Why it can't run, where only its detector can tell."""


@dataclass
class Findings:
    checks: list[Found] = field(default_factory=list)
    setup: str = ""
    """The script that installs the project in a fresh clone."""
    install_advice: str = ""
    """What to tell someone who has not installed it, if that is not to run `setup`."""
    provides: Callable[[str], bool] = lambda program: False
    """Whether `setup` installs a program."""
    has_tests: bool = True
    """False if its test command is known to find nothing."""
    left_out: dict[str, str] = field(default_factory=dict)
    """By command, why it is no check."""
    warnings: list[str] = field(default_factory=list)
