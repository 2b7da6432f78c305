"""Reads commits together with those of their submodules, whose files count as their own."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from arios.process.supervisor import Supervisor
from arios.workspace.git import Git
from arios.workspace.location import git_dir_of


@dataclass(frozen=True)
class Repositories:
    """The repositories of a work tree. Each goes by its prefix: "" for the top one, and "lib/" for a submodule."""

    gits: Mapping[str, Git]

    @classmethod
    def open(cls, top: Git, supervisor: Supervisor, root: Path, prefixes: Collection[str]) -> "Repositories":
        gits = {"": top}
        for prefix in sorted(filter(None, prefixes)):
            if git_dir := git_dir_of(root / prefix):
                gits[prefix] = Git.plumbing(supervisor, root / prefix, git_dir)
        return cls(gits)

    def heads_of(self, commit: str) -> dict[str, str]:
        """By prefix, the commit and those that it gives its submodules, as far as their clones have them."""
        heads = {"": commit}
        for prefix, git in self.gits.items():
            if prefix:
                above = owner_of(prefix, heads)
                entry = f"{heads[above]}:{prefix[len(above) : -1]}"
                head = self.gits[above].attempt("rev-parse", "-q", "--verify", entry).output.decode().strip()
                if head and git.attempt("cat-file", "-e", f"{head}^{{commit}}").ok:
                    heads[prefix] = head
        return heads

    def changed(self, old: Mapping[str, str], new: Mapping[str, str]) -> set[str]:
        """The files that differ between two sets of heads."""
        paths: set[str] = set()
        for prefix, git in self.gits.items():
            if old.get(prefix) != new.get(prefix):
                trees = [heads.get(prefix) or git.empty_tree() for heads in (old, new)]
                names = git.names("diff-tree", "-r", "-z", "--name-only", "--no-renames", "--ignore-submodules", *trees)
                paths.update(prefix + name for name in names)
        return paths

    def modes(self, prefix: str, commit: str) -> dict[str, int]:
        """The files of one repository's commit, by their paths in the work tree."""
        modes = {}
        for line in self.gits[prefix].names("ls-tree", "-r", "-z", "--full-tree", commit):
            details, _, path = line.partition("\t")
            mode, kind, _ = details.split()
            if kind == "blob":
                modes[prefix + path] = int(mode, 8)
        return modes


def owner_of(path: str, prefixes: Collection[str]) -> str:
    return max((prefix for prefix in prefixes if path.startswith(prefix)), key=len)
