"""Where a project's work tree and state are. On the path of every command, so it starts no process."""

import os
import re
import stat
import sys
from dataclasses import dataclass
from pathlib import Path

from arios.schema.errors import InvalidInput, StorageError
from arios.workspace.ignore import extended, is_ignored, read_excludes, read_git_file

_EXCLUDES_SETTING = re.compile(r'^\s*excludesfile\s*=\s*"?([^"#;\n]*?)"?\s*(?:[#;].*)?$', re.IGNORECASE | re.MULTILINE)


@dataclass(frozen=True)
class Location:
    project: Path
    root: Path
    git_dir: Path | None
    state_dir: Path

    @property
    def project_dir(self) -> str:
        return self.project.relative_to(self.root).as_posix()

    def create_state_dir(self) -> None:
        try:
            self.state_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            if self.project.is_relative_to(self.state_dir):
                return  # The folder is the user's own, so its mode and ignore rules are too.
            status = self.state_dir.stat()
            # A folder that is in use, or shared like /tmp, is not ours to close.
            is_ours = status.st_uid == os.geteuid() and not status.st_mode & stat.S_ISVTX
            if is_ours and status.st_mode & 0o077 and not os.listdir(self.state_dir):
                self.state_dir.chmod(0o700)
            in_git_dir = self.git_dir is not None and self.state_dir.is_relative_to(self.git_dir)
            rules = self.state_dir / ".gitignore"
            if self.state_dir.is_relative_to(self.root) and not in_git_dir and not read_git_file(rules):
                rules.write_text("*\n")
        except OSError as error:
            raise StorageError(
                f"Cannot create the state folder {self.state_dir} ({error.strerror}); "
                "set ARIOS_STATE_DIR to a folder that you can write to."
            ) from error


def locate(project: Path) -> Location:
    project = Path(os.path.realpath(project))
    if not os.path.isdir(project):
        raise InvalidInput(f"The project folder {project} does not exist; give an existing folder to -C.")
    root, git_dir = _work_tree(project)
    if chosen := os.environ.get("ARIOS_STATE_DIR"):
        state_dir = Path(os.path.expanduser(chosen))
    else:
        state_dir = _user_store(root)
        if git_dir and not os.path.isdir(state_dir):
            state_dir = git_dir / "arios"
    return Location(project, root, git_dir, Path(os.path.realpath(state_dir)))


def git_dir_of(folder: Path) -> Path | None:
    """The git directory of the work tree whose top is `folder`. In submodules and linked worktrees `.git` names it."""
    git_dir = folder / ".git"
    if (pointer := read_git_file(git_dir)).startswith("gitdir: "):
        git_dir = folder / pointer.removeprefix("gitdir: ").rstrip("\r\n")
    if os.path.lexists(git_dir / "HEAD") and os.path.isdir(common_dir_of(git_dir) / "objects"):
        return Path(os.path.realpath(git_dir))
    return None


def common_dir_of(git_dir: Path) -> Path:
    """Where the objects and branches are, which linked worktrees share."""
    pointer = read_git_file(git_dir / "commondir").rstrip("\r\n")
    return Path(os.path.realpath(git_dir / pointer)) if pointer else git_dir


def excludes_of(root: Path, git_dir: Path) -> str:
    """Returns the repository's ignore rules from outside its tree, without asking git."""
    common_dir = common_dir_of(git_dir)
    return read_excludes(root, common_dir, _excludes_setting(common_dir))


def _work_tree(project: Path) -> tuple[Path, Path | None]:
    for folder in (project, *project.parents):
        if git_dir := git_dir_of(folder):
            if folder == project or (_is_trusted(folder, project) and not _ignores(folder, git_dir, project)):
                return folder, git_dir
            break
    return project, None


def _is_trusted(root: Path, project: Path) -> bool:
    """A stranger's repository above the project, as in /tmp, must not get to configure the git that arios runs."""
    return (root / ".git").lstat().st_uid in (0, os.geteuid(), project.stat().st_uid)


def _ignores(root: Path, git_dir: Path, project: Path) -> bool:
    chain = extended((), "", excludes_of(root, git_dir))
    prefix = ""
    for name in project.relative_to(root).parts:
        chain = extended(chain, prefix, read_git_file(root / prefix / ".gitignore", follow_symlink=False))
        if name == ".git" or is_ignored(chain, prefix + name, name, True):
            return True
        prefix += name + "/"
    return False


def _excludes_setting(common_dir: Path) -> str | None:
    user_files = [os.path.join(os.environ.get("XDG_CONFIG_HOME") or "~/.config", "git/config"), "~/.gitconfig"]
    if chosen := os.environ.get("GIT_CONFIG_GLOBAL"):
        user_files = [chosen]
    files = [*map(os.path.expanduser, user_files), str(common_dir / "config")]
    text = "\n".join(read_git_file(Path(file)) for file in files)
    values: list[str] = _EXCLUDES_SETTING.findall(text)
    return values[-1] if values else None


def _user_store(root: Path) -> Path:
    from hashlib import sha256

    home = os.environ.get("XDG_STATE_HOME", "")
    if not os.path.isabs(home):
        home = os.path.expanduser("~/Library/Application Support" if sys.platform == "darwin" else "~/.local/state")
    label = re.sub(r"[^A-Za-z0-9._-]+", "-", root.name)[:40]
    return Path(home, "arios", f"{label}-{sha256(os.fsencode(root)).hexdigest()[:16]}")
