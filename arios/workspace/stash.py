"""Reading a repository's stash, and putting lost entries back in their places."""

from pathlib import Path
from typing import NamedTuple

from arios.workspace.git import Git
from arios.workspace.ignore import read_git_file

STASH = "refs/stash"


class StashEntry(NamedTuple):
    commit: str
    date: str  # seconds and time zone
    message: str


def read_stash(git: Git, common_dir: Path) -> list[StashEntry]:
    """The entries, oldest first."""
    if (common_dir / "reftable").is_dir():
        outcome = git.attempt("log", "--walk-reflogs", "--format=%H%x00%cd%x00%gs", "--date=raw", STASH, "--")
        lines = outcome.output.decode(errors="surrogateescape").split("\n")[:-1]
        return [StashEntry(*line.split("\0")) for line in reversed(lines)]
    entries = []
    for line in read_git_file(common_dir / "logs" / STASH).split("\n"):
        head, _, message = line.partition("\t")
        fields = head.split(" ")
        if len(fields) >= 4:
            entries.append(StashEntry(fields[1], " ".join(fields[-2:]), message))
    return entries


def return_stash(git: Git, common_dir: Path, saved: list[StashEntry]) -> None:
    """Makes the stash hold the saved entries in their order, and above them any that are new.

    Git can only add at the top, so entries are pushed again before their old places are dropped.
    No entry is ever absent, and a call that was cut short can be repeated.
    """
    present = read_stash(git, common_dir)
    if not present:
        # An expired reflog leaves the ref, and git logs no update to the value that a ref has already.
        git.run("update-ref", "-d", STASH)
    wanted = {entry.commit: entry for entry in [*saved, *present]}
    to_push = list(wanted.values())
    misplaced = []
    for position, entry in enumerate(present):
        if to_push and to_push[0].commit == entry.commit:
            del to_push[0]
        else:
            misplaced.append(position)
    count = len(present) + len(to_push)
    for entry in to_push:
        dated = git.with_env(GIT_COMMITTER_DATE=f"@{entry.date}")
        dated.run("update-ref", "--create-reflog", "-m", entry.message or "stash", STASH, entry.commit)
    for position in misplaced:
        git.run("reflog", "delete", "--rewrite", "--updateref", f"{STASH}@{{{count - 1 - position}}}")
