"""The sandbox: the bubblewrap prefix that lets a command read the machine, and write only to its work tree."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from arios.process.command import Command

INSIDE = "ARIOS_SANDBOX"
"""Is set for every command in the sandbox."""

_TMP = Path("/tmp")
_IN_TMP = re.compile(r"(?<![\w.-])/tmp/(?=([^/\0]+))")
_END_OF_WORD = re.compile(r"""[\s:;,'"`)|&<>\\]""")
# No PID namespace, so that process ids, and with them pid files and `pg_ctl stop`, mean the same in every command.
_BASE = ("--unshare-user-try", "--cap-drop", "ALL", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc")

Access = Literal["write", "read", "hide"]


@dataclass(frozen=True)
class Sandbox:
    """Every path in it is free of symlinks. Where two overlap, the inner one decides."""

    program: str
    scratch: Path
    """Holds the temporary folders. No command sees it, or one could swap them for links."""
    home_tree: Path
    """The user's own work tree, which is read-only for a command that runs in a copy."""
    writable: Sequence[Path] = ()
    protected: Sequence[Path] = ()
    hidden: Sequence[Path] = ()
    """Those of these and of `protected` that lie in the user's tree have their counterparts in a copy covered too."""
    may_edit_tree: bool = True
    compartment: str = "visible"
    """Commands of one compartment share their temporary folders."""
    variables: Mapping[str, str] = field(default_factory=dict)

    def allowing(self, *paths: Path) -> "Sandbox":
        return replace(self, writable=[*self.writable, *(path.resolve() for path in paths)])

    def revealing(self) -> "Sandbox":
        """For hidden checks. They get temporary folders of their own, since what they leave there would tell."""
        return replace(self, hidden=(), compartment="hidden")

    def protects(self, path: Path, root: Path) -> bool:
        return any(map(path.is_relative_to, self._in_both_trees([*self.protected, *self.hidden], root)))

    def confine(self, command: Command, root: Path) -> Command:
        """`root` is the work tree that the command may write to."""
        tmp = self.scratch / self.compartment / "tmp"
        own_tmp = self.scratch / self.compartment / "files"
        for folder in (tmp, own_tmp):
            folder.mkdir(parents=True, exist_ok=True)
        rules = self.allowing(own_tmp)._rules(root)
        prefix = [self.program, *_BASE, "--bind", str(tmp), str(_TMP)]
        mounts = _mounts(rules)
        for path in _named_in_tmp(command, rules):
            if Path(path) not in mounts:
                prefix += ["--ro-bind-try", path, path]
        prefix += _arguments(mounts)
        # These would reach into bubblewrap itself, before there is a sandbox.
        for_loader = {name: value for name, value in command.env.items() if name.startswith("LD_")}
        for name, value in {**for_loader, **self.variables, "TMPDIR": str(own_tmp), INSIDE: "1"}.items():
            prefix += ["--setenv", name, value]
        env = {name: value for name, value in command.env.items() if name not in for_loader}
        return replace(command, env=env, prefix=[*prefix, "--"])

    def _rules(self, root: Path) -> dict[Path, Access]:
        rules: dict[Path, Access] = dict.fromkeys(self.writable, "write")
        rules[self.home_tree] = "read"
        rules[root] = "write" if self.may_edit_tree else "read"
        rules[self.scratch] = "hide"
        rules |= dict.fromkeys(self._in_both_trees(self.protected, root), "read")
        rules |= dict.fromkeys(self._in_both_trees(self.hidden, root), "hide")
        return {path: access for path, access in rules.items() if os.path.exists(path)}

    def _in_both_trees(self, paths: Iterable[Path], root: Path) -> Iterator[Path]:
        for path in paths:
            yield path
            if root != self.home_tree and path.is_relative_to(self.home_tree):
                counterpart = root / path.relative_to(self.home_tree)
                if counterpart == counterpart.resolve():
                    yield counterpart


def _mounts(rules: Mapping[Path, Access]) -> dict[Path, Access]:
    """Those rules that change something, outermost first."""
    mounts: dict[Path, Access] = {}
    for path in sorted(rules, key=lambda path: len(path.parts)):
        outer = next((folder for folder in path.parents if folder in mounts), None)
        around = mounts[outer] if outer else "read"
        if outer and around == "write" and rules[path] != "write":
            # A mount point can't be renamed, but the folders that lead to it could, and new ones put in their place.
            mounts |= dict.fromkeys(reversed(path.parents[: path.parents.index(outer)]), "write")
        if around != rules[path]:
            mounts[path] = rules[path]
    return mounts


def _arguments(mounts: Mapping[Path, Access]) -> list[str]:
    arguments = []
    closing = []
    for path, access in mounts.items():
        if access != "hide":
            arguments += ["--bind" if access == "write" else "--ro-bind", str(path), str(path)]
        elif path.is_dir():
            arguments += ["--tmpfs", str(path)]
            closing += ["--remount-ro", str(path)]
        else:
            arguments += ["--ro-bind", os.devnull, str(path)]
    return arguments + closing


def _named_in_tmp(command: Command, paths: Iterable[Path]) -> list[str]:
    """The entries of the machine's /tmp that the command, its variables or arios's own code refer to."""
    texts = [*command.argv, *command.env.values(), command.cwd, *paths, sys.executable, *sys.path, __file__]
    names = set()
    for text in _IN_TMP.findall("\0".join(map(str, texts))):
        names |= {text, *(text[: end.start()] for end in _END_OF_WORD.finditer(text[:255]))}
    return sorted(path for name in names - {"", ".", ".."} if os.path.exists(path := f"{_TMP}/{name}"))
