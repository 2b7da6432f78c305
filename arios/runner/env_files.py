"""Finds a project's ignored env files, whose values are secrets although arios never loads them.

It looks in the project, above it and beside it, and into an ignored folder but not below one. After each command it
looks again at the files that it knows and in the folders above the project, and after a long command everywhere.
"""

import os
import re
import time
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from arios.loading.env_file import possible_values
from arios.loading.problems import DocumentError
from arios.process.command import Outcome
from arios.process.redaction import Redactor
from arios.schema.errors import AriosError
from arios.workspace.ignore import Chain, extended, is_ignored, read_git_file
from arios.workspace.location import Location, excludes_of, locate

MAX_FOLDERS = 3000

_ENV_FILE = re.compile(r"\.env(?:rc)?(?:[._~-].*)?|.+\.env(?:\.local)?|\.dev\.vars(?:\..+)?|\.flaskenv|\.secrets")
_NOT_FOR_SECRETS = re.compile(r"[._-](?:example|sample|template|dist|defaults|schema)\b|\.(?:[cm]?js|ts|json|sw.)$")
_FOLDER_OF_ENV_FILES = ".envs/"
_IGNORED_WITHOUT_GIT = "node_modules/\n.venv/\nvenv/\n"
# A new search may add this share to the time of the command before it.
_SEARCH_SHARE = 0.02


class _Folder(NamedTuple):
    prefix: str
    rules: Chain
    is_ignored: bool


def project_redactor(project: Path) -> Redactor:
    """Returns a redactor that knows the project's secrets, for a command that starts no run."""
    redactor = Redactor()
    with suppress(AriosError, OSError):  # where there is no project, there are no env files
        EnvFiles(locate(project), redactor).search()
    return redactor


class EnvFiles:
    """Keeps a redactor up to date with the env files of a work tree."""

    def __init__(self, location: Location, redactor: Redactor) -> None:
        self.warnings: list[str] = []
        self._location = location
        self._redactor = redactor
        self._project_prefix = "" if location.project == location.root else f"{location.project_dir}/"
        self._search_seconds = 0.0
        self._files: dict[str, tuple[int, int] | None] = {}
        self._folders_to_project: dict[_Folder, tuple[int, int] | None] = {}

    def search(self) -> None:
        """Walks the work tree, the project's own folders first, and reads the env files that are new or changed."""
        started = time.monotonic()
        self._folders_to_project.clear()
        git_dir = self._location.git_dir
        excludes = excludes_of(self._location.root, git_dir) if git_dir else _IGNORED_WITHOUT_GIT
        near = deque([_Folder("", extended((), "", excludes), is_ignored=False)])
        far: deque[_Folder] = deque()
        for _ in range(MAX_FOLDERS):
            if not near and not far:
                break
            for folder in self._look_in((near or far).popleft()):
                if self._project_prefix.startswith(folder.prefix):
                    near.appendleft(folder)
                elif folder.prefix.startswith(self._project_prefix):
                    near.append(folder)
                else:
                    far.append(folder)
        self._search_seconds = time.monotonic() - started

    def after_command(self, outcome: Outcome) -> None:
        """Takes in what a command wrote. After a quick one, only the likely places are worth a look."""
        if outcome.duration * _SEARCH_SHARE > self._search_seconds:
            self.search()
            return
        for path in list(self._files):
            self._read(path)
        for folder, stamp in list(self._folders_to_project.items()):
            if self._stamp(folder.prefix) != stamp:
                self._look_in(folder)

    def _look_in(self, folder: _Folder) -> list[_Folder]:
        """Reads the folder's env files, and returns the folders to look in next."""
        if self._project_prefix.startswith(folder.prefix):
            self._folders_to_project[folder] = self._stamp(folder.prefix)
        try:
            with os.scandir(f"{self._location.root}/{folder.prefix}") as listing:
                entries = {entry.name: entry for entry in listing}
        except OSError:
            return []
        rules = folder.rules
        if ".gitignore" in entries:
            own_rules = read_git_file(Path(entries[".gitignore"].path), follow_symlink=False)
            rules = extended(rules, folder.prefix, own_rules)
        holds_only_env_files = _FOLDER_OF_ENV_FILES in folder.prefix
        # The inside of an ignored folder is mostly dependencies and build output, and is large.
        descends = holds_only_env_files or not folder.is_ignored
        subfolders = []
        for name, entry in entries.items():
            is_folder = entry.is_dir(follow_symlinks=False)
            is_wanted = (descends and name != ".git") if is_folder else (holds_only_env_files or _is_env_file(name))
            if not is_wanted:
                continue
            path = folder.prefix + name
            ignored = folder.is_ignored or is_ignored(rules, path, name, is_folder)
            if is_folder:
                subfolders.append(_Folder(f"{path}/", rules, ignored))
            elif ignored or not self._location.git_dir:
                self._read(path)
        return subfolders

    def _read(self, path: str) -> None:
        stamp = self._stamp(path)
        if self._files.get(path) == stamp:
            return
        self._files[path] = stamp
        file = self._location.root / path
        try:
            # A password manager may put a pipe here, and reading that would wait for a person.
            if file.is_file():
                self._redactor.learn_env_file(possible_values(file))
        except (OSError, DocumentError) as error:
            self.warnings.append(f"The values in {path} are not redacted, because arios can't read it: {error}")

    def _stamp(self, path: str) -> tuple[int, int] | None:
        try:
            status = os.stat(f"{self._location.root}/{path}")
        except OSError:
            return None
        return status.st_ctime_ns, status.st_size


def _is_env_file(name: str) -> bool:
    return bool(_ENV_FILE.fullmatch(name)) and not _NOT_FOR_SECRETS.search(name)
