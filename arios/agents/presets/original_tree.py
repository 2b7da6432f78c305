"""Makes restrictions that were written for the user's own checkout hold in a work copy too."""

import os
import re
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from arios.agents.cli_errors import Unusable
from arios.agents.presets.base import Job
from arios.workspace.location import common_dir_of, git_dir_of

_WILDCARD = re.compile(r"[*?\[]")


def in_original(job: Job, path: Path) -> Path:
    """The counterpart of a path of the copy. Outside a copy, the path itself."""
    original = job.workdir.original_root
    is_copied = original and path.is_relative_to(job.workdir.root)
    return original / path.relative_to(job.workdir.root) if original and is_copied else path


def settings_folders(job: Job) -> list[Path]:
    """The project's folders, and then the original's: a copy may lack a file, or have an older or edited one."""
    return list(dict.fromkeys([*job.project_folders, *(in_original(job, folder) for folder in job.project_folders)]))


def main_checkout(job: Job) -> Path:
    """The top of the user's tree or, if that is a linked worktree, of the repository's first one."""
    root = in_original(job, job.workdir.root)
    git_dir = git_dir_of(root)
    common_dir = git_dir and common_dir_of(git_dir)
    return common_dir.parent if common_dir and common_dir.name == ".git" else root


def require_in_copy(job: Job, original: Path) -> None:
    """For a file of restrictions that a CLI reads only from the folder where it works."""
    name = original.relative_to(in_original(job, job.workdir.root))
    if original.is_file() and not (job.workdir.root / name).exists():
        raise Unusable(f"would not obey {name}, which the work copy lacks", "commit that file, or have git ignore it")


def text_in_copy(job: Job, text: str) -> str:
    """A command or pattern, naming the copy wherever it named the original."""
    original = job.workdir.original_root
    if not original:
        return text
    names = [str(original)]
    home = job.home("HOME", "").resolve()
    if original.is_relative_to(home):
        names += [str(prefix / original.relative_to(home)) for prefix in map(Path, ("~", "$HOME", "${HOME}"))]
    # Whole names only: /a/app is in neither /b/a/app nor /a/app-2.
    whole_name = rf"(?<![\w.~}})-])(?:{'|'.join(map(re.escape, names))})(?![\w-]|\.\w)"
    return re.sub(whole_name, lambda _: str(job.workdir.root), text)


def globs_in_copy(job: Job, glob: str) -> list[str]:
    """The globs that match in the copy what `glob`, which starts with `/` or `~`, matches in the original."""
    original = job.workdir.original_root
    if not original or not glob.startswith(("/", "~/")):
        return []
    remainders = {_parts(job, glob)}
    for name in original.parts[1:]:
        remainders = {rest for parts in remainders for rest in _after(name, parts)}
    return sorted(str(job.workdir.root.joinpath(*rest)) for rest in remainders)


def _parts(job: Job, glob: str) -> tuple[str, ...]:
    """The names along a glob's path, with symlinks resolved up to its first wildcard or the original."""
    if glob.startswith("~/"):
        glob = f"{job.home('HOME', '')}/{glob[2:]}"
    folder = Path("/")
    rest = list(PurePosixPath(glob).parts[1:])
    while rest and folder != job.workdir.original_root and not _WILDCARD.search(rest[0]):
        folder = Path(os.path.realpath(folder / rest.pop(0)))
    return (*folder.parts[1:], *rest)


def _after(name: str, parts: tuple[str, ...]) -> set[tuple[str, ...]]:
    """What may remain of a glob once it has matched a folder's name. A folder covers all that is in it."""
    if not parts:
        return {parts}
    if parts[0] == "**":
        return {parts, *(_after(name, parts[1:]) if parts[1:] else ())}
    return {parts[1:]} if name == parts[0] or fnmatchcase(name, parts[0]) else set()
