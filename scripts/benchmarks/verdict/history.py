"""Picks commits from a history. It sorts files by rules of its own, so that arios does not choose its own exam."""

import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

_TEST = re.compile(r"(?:^|/)(?:tests?|__tests__|spec|testdata)/|[._](?:test|spec)\.\w+$|(?:^|/)tests?[._]")
_CONFIGURATION = re.compile(
    r"(?:^|/)(?:\.[^/]+/|(?:\.[^/]+|Makefile|setup\.py|noxfile\.py|go\.(?:mod|sum)|mocha\.opts|requirements[^/]*"
    r"|(?:package|tsconfig|jsconfig)[^/]*\.json|[^/]*\.config\.\w+)$)|^[^/]*\.(?:toml|cfg|ini|ya?ml|lock)$"
)
_CODE = re.compile(r"\.(?:py|[cm]?[jt]sx?|go|rs)$")
_NOT_THE_PRODUCT = re.compile(r"(?:^|/)(?:docs?|_?examples?|bench\w*)/")
_FIX = re.compile(r"\b(?:fix|bug|issue|close[sd]|regress|correct|handle|avoid|prevent)", re.I)


def git(folder: Path, *arguments: str) -> bytes:
    identity = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid"]
    argv = ["git", "--literal-pathspecs", *identity, *arguments]
    return subprocess.run(argv, cwd=folder, check=True, capture_output=True).stdout


@dataclass
class Commit:
    id: str
    subject: str
    tests: list[str] = field(default_factory=list)
    others: list[str] = field(default_factory=list)
    """Its source and documentation. Configuration is in neither list, since a repair may not change it."""
    only_adds_to_tests: bool = True

    @property
    def is_fix(self) -> bool:
        return bool(_FIX.search(self.subject))

    @property
    def changes_source(self) -> bool:
        return any(_CODE.search(path) and not _NOT_THE_PRODUCT.search(path) for path in self.others)


def commits_of(repository: Path) -> Iterator[Commit]:
    """Yield the commits that change both source and tests, newest first."""
    options = ["--min-parents=1", "--max-parents=1", "--no-renames", "--numstat", "-z", "--format=%x01%H %s"]
    # Where a partial clone lacks a file, git stops with an error, and the history ends there.
    log = subprocess.run(["git", "log", *options], cwd=repository, capture_output=True)
    if not log.stdout:
        log.check_returncode()
    for entry in log.stdout.decode(errors="surrogateescape").split("\x01")[1:]:
        heading, *rows = entry.split("\0")
        name, _, subject = heading.partition(" ")
        commit = Commit(name, subject)
        for row in filter(str.strip, rows):
            _, deleted, path = row.split("\t", 2)
            if _CONFIGURATION.search(path):
                continue
            if _TEST.search(path):
                commit.tests.append(path)
                commit.only_adds_to_tests &= deleted == "0"
            else:
                commit.others.append(path)
        if commit.tests and commit.changes_source:
            yield commit
