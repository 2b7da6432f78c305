"""Git's ignore files, read without git so that rules can be frozen and a walk can prune as it goes."""

import os
import stat
from functools import lru_cache
from pathlib import Path

from arios.project.ignore_rules import IgnoreFile

# The ignore files that bind a folder, nearest first, each with the length of its own folder's prefix.
Chain = tuple[tuple[int, IgnoreFile], ...]

_compile = lru_cache(maxsize=1024)(IgnoreFile)


def extended(chain: Chain, prefix: str, text: str, ignore_case: bool = False) -> Chain:
    return ((len(prefix), _compile(text, ignore_case)), *chain) if text else chain


def is_ignored(chain: Chain, path: str, name: str, is_folder: bool) -> bool:
    for start, ignore_file in chain:
        verdict = ignore_file.verdict(path[start:], name, is_folder)
        if verdict is not None:
            return verdict
    return False


def read_git_file(path: Path, follow_symlink: bool = True) -> str:
    """Reads one of git's small text files, such as .gitignore or HEAD. Like git, it takes a missing one as empty."""
    try:
        regular = stat.S_ISREG(path.stat(follow_symlinks=follow_symlink).st_mode)
        return os.fsdecode(path.read_bytes()) if regular else ""
    except OSError:
        return ""


def read_excludes(root: Path, common_dir: Path, excludes_file: str | None) -> str:
    """A repository's rules from outside its tree: `core.excludesFile`, then info/exclude."""
    if excludes_file is None:
        excludes_file = os.path.join(os.environ.get("XDG_CONFIG_HOME") or "~/.config", "git/ignore")
    files = (root / os.path.expanduser(excludes_file), common_dir / "info/exclude")
    return "\n".join(read_git_file(file).removeprefix("\ufeff") for file in files)
