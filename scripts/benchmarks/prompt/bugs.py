"""Takes a real fix back, and looks for the places that it changed in the debug prompt."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from verdict.history import Commit, git
from verdict.replay import Clone

_HUNK = re.compile(r"(?m)^@@ -(\d+)(?:,(\d+))? ")
_TEST_SCRIPT = re.compile(r"\.(?:py|m?js|ts)$")
_HELPER = re.compile("conftest|support|fixtures")
_SOURCE = re.compile(r"(?ms)^## Source: `([^`]+)` \((whole|excerpts)\)\n(`{3,})\n(.*?)\n\3$")


@dataclass(frozen=True)
class Place:
    """The lines that one hunk replaced, or the two between which it added some."""

    path: str
    lines: range
    is_addition: bool

    def is_in(self, prompt: str) -> bool:
        for path, extent, _, text in _SOURCE.findall(prompt):
            if path == self.path:
                return extent == "whole" or self._is_among(text)
        return False

    def _is_among(self, excerpts: str) -> bool:
        shown: set[int] = set()
        for first, last in re.findall(r"(?m)^\[lines (\d+)-(\d+) of \d+\]$", excerpts):
            shown.update(range(int(first), int(last) + 1))
        return not shown.isdisjoint(self.lines) if self.is_addition else shown.issuperset(self.lines)


def _test_targets(commit: Commit) -> list[str]:
    """Return the test files that the commit changed, or for Go their packages."""
    scripts = [path for path in commit.tests if _TEST_SCRIPT.search(path) and not _HELPER.search(path)]
    packages = {f"./{posixpath.dirname(path)}" for path in commit.tests if path.endswith("_test.go")}
    return [*scripts, *sorted(packages)]


class BugClone(Clone):
    def __init__(self, repository: Path, scratch: Path, test: str, arios: list[str]) -> None:
        super().__init__(repository, scratch, test, arios)
        self._test_template = test

    def places_of(self, commit: Commit) -> Iterator[Place]:
        """Yield the places in existing source files that the commit changed."""
        for path in commit.others:
            if not Commit(commit.id, commit.subject, others=[path]).changes_source:
                continue
            diff = git(self.project, "diff", "--unified=0", "--diff-filter=M", f"{commit.id}^", commit.id, "--", path)
            for start, count in _HUNK.findall(diff.decode(errors="replace")):
                length = int(count or 1)
                yield Place(path, range(int(start), int(start) + (length or 2)), is_addition=not length)

    def prompt_without(self, commit: Commit) -> str | None:
        """Return the prompt for the commit without its fix, or None unless the fix turns the tests green."""
        self._test = self._test_template.replace("{tests}", shlex.join(_test_targets(commit)))
        git(self.project, "checkout", "--quiet", "--force", "--detach", commit.id)
        git(self.project, "clean", "--quiet", "--force", "-d")
        if self._suite_size(commit) is None:
            return None
        git(self.project, "restore", "--source=HEAD^", "--staged", "--worktree", "--", *commit.others)
        self._commit_checkpoint(None)
        # With no history, neither the recent changes nor a culprit can give the fix away.
        tree = ["commit-tree", "--no-gpg-sign", "-m", "Start", "HEAD^{tree}"]
        start = git(self.project, *tree).decode().strip()
        later = git(self.project, *tree, "-p", start).decode().strip()
        git(self.project, "checkout", "--quiet", "--detach", later)
        saved = self._scratch / "prompt.md"
        saved.unlink(missing_ok=True)
        self._recover(f"cat > {shlex.quote(str(saved))}")
        return saved.read_text() if saved.exists() else None
