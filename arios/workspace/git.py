"""Running git, untroubled by the variables of a hook that may have started arios."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from arios.process.command import Command, Outcome
from arios.process.supervisor import Supervisor
from arios.schema.errors import AriosError

_TIMEOUT_SECONDS = 1800
_USERS_OWN = ("GIT_AUTHOR_", "GIT_COMMITTER_", "GIT_CONFIG_", "GIT_EXEC_PATH", "GIT_SSH", "GIT_SSL_", "GIT_LFS_")
_NO_HOOKS = ("core.fsmonitor=false", f"core.hooksPath={os.devnull}")
_NO_SIDE_EFFECTS = (*_NO_HOOKS, "core.splitIndex=false")


class GitError(AriosError):
    """A git command failed."""


@dataclass(frozen=True)
class Git:
    supervisor: Supervisor
    folder: Path
    env: Mapping[str, str] = field(default_factory=dict)
    settings: tuple[str, ...] = ()

    @classmethod
    def plumbing(cls, supervisor: Supervisor, folder: Path, git_dir: Path) -> Self:
        """For one known repository, whoever owns it; runs no hook."""
        return cls(supervisor, folder, {"GIT_DIR": str(git_dir), "GIT_WORK_TREE": str(folder)}, _NO_SIDE_EFFECTS)

    def without_hooks(self) -> Self:
        return replace(self, settings=(*self.settings, *_NO_HOOKS))

    def with_env(self, **env: str) -> Self:
        return replace(self, env={**self.env, **env})

    def attempt(self, *arguments: str, stdin: bytes | None = None, capture: int | None = None) -> Outcome:
        env = {name: value for name, value in os.environ.items() if name[:4] != "GIT_" or name.startswith(_USERS_OWN)}
        env |= {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", **self.env}
        # Turning a private index into a sparse one would fetch what a partial clone lacks.
        settings = (*self.settings, "index.sparse=false") if "GIT_INDEX_FILE" in self.env else self.settings
        argv = ["git", *(word for setting in settings for word in ("-c", setting)), *arguments]
        outcome = self.supervisor.run(
            Command(argv, self.folder, env, _TIMEOUT_SECONDS, stdin=stdin, capture=capture, split_stderr=True)
        )
        if outcome.start_error:
            raise GitError(f"Cannot run git ({outcome.start_error}); install it and put it on PATH.")
        return outcome

    def run(self, *arguments: str, stdin: bytes | None = None) -> str:
        outcome = self.attempt(*arguments, stdin=stdin)
        if not outcome.ok:
            raise self.failure(arguments[0], outcome)
        return os.fsdecode(outcome.output)

    def names(self, *arguments: str) -> list[str]:
        """The fields of a command that was given -z."""
        return self.run(*arguments).split("\0")[:-1]

    def empty_tree(self) -> str:
        """Its id, which depends on the repository's hash function."""
        return self.run("hash-object", "-t", "tree", os.devnull).strip()

    def failure(self, command: str, outcome: Outcome) -> GitError:
        from arios.workspace.snapshot import printable

        cause = "it timed out" if outcome.timed_out else outcome.tail.strip() or f"exit code {outcome.exit_code}"
        return GitError(printable(f"git {command} failed in {self.folder}: {cause}"))


def nul_terminated(lines: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{line}\0" for line in lines))
