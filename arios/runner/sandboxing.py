"""Decides what a run's sandbox lets commands write and read, and whether it can start on this machine."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from arios.process.command import Command, shell
from arios.process.sandbox import INSIDE, Sandbox
from arios.process.supervisor import Supervisor
from arios.project.ci_jobs import job_files
from arios.project.ecosystem import ecosystems
from arios.reports.folder import OWN_FOLDER
from arios.runner.hidden_paths import hidden_paths
from arios.runner.sandbox_scratch import scratch_folder
from arios.schema.config import Settings
from arios.schema.errors import Blocked
from arios.workspace.copies.pool import work_folder
from arios.workspace.git_settings import settings_and_hooks
from arios.workspace.location import Location

_PROBE_SECONDS = 30.0
_APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
_NOT_INSTALLED = "bubblewrap is not installed", "install it, as with `apt install bubblewrap`"
_UNDER_APPARMOR = (
    "load Ubuntu's AppArmor profile `bwrap-userns-restrict`, "
    "or run `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`"
)
_ELSEWHERE = (
    "allow user namespaces: on Ubuntu 24.04 with `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`, "
    "and in a container through its seccomp and AppArmor options"
)


def require_sandbox(location: Location) -> None:
    if problem := sandbox_problem(location):
        raise _blocked(*problem)


def _blocked(cause: str, remedy: str) -> Blocked:
    return Blocked("agent_unavailable", f"The sandbox can't start: {cause}; {remedy}, or run with --no-sandbox.")


def sandbox_problem(location: Location) -> tuple[str, str] | None:
    """The cause and the remedy, if no command could work in the sandbox. It finds out by trying."""
    if os.environ.get(INSIDE):
        return None
    if sys.platform != "linux":
        return "bubblewrap exists only for Linux", "use a Linux machine or container"
    program = _bubblewrap(location)
    if not program:
        return _NOT_INSTALLED
    with tempfile.TemporaryDirectory() as scratch, Supervisor() as supervisor:
        sandbox = Sandbox(program, Path(scratch).resolve(), location.root)
        probe = Command(shell("test -w . || echo closed"), location.root, {}, _PROBE_SECONDS)
        outcome = supervisor.run(sandbox.confine(probe, location.root))
    if error := outcome.error(_PROBE_SECONDS):
        is_restricted = _APPARMOR_SWITCH.exists() and _APPARMOR_SWITCH.read_text().strip() == "1"
        cause = outcome.tail.strip()[-300:] or f"bwrap {error}"
        return cause, _UNDER_APPARMOR if is_restricted else _ELSEWHERE
    if "closed" in outcome.tail:
        return f"without privileges, nothing could write to {location.root}", "run arios as that folder's owner"
    return None


@contextmanager
def open_sandbox(
    location: Location,
    settings: Settings,
    supervisor: Supervisor,
    hidden: Sequence[str] = (),
    own_folder: Path | None = None,
    report_dir: str | None = None,
) -> Iterator[Sandbox | None]:
    """`hidden` names the hidden checkpoints. Of arios's state, commands then see only the run's `own_folder`.

    An arios that an agent has started is in the sandbox already, and gets none.
    """
    if os.environ.get(INSIDE):
        yield None
        return
    program = _bubblewrap(location)
    if not program:
        raise _blocked(*_NOT_INSTALLED)
    reports = [location.project / OWN_FOLDER, *([location.project / report_dir] if report_dir else [])]
    users_state = Path(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"), "arios")
    state = [location.state_dir, *reports]
    protected = [*state, users_state, _users_cache() / "arios", work_folder(), location.project / "arios.toml"]
    protected += [*settings_and_hooks(location, supervisor), *filter(None, [own_folder])]
    # What is missing can't be covered, and a command could put a link in its place.
    _make([*reports, _users_cache() / "arios"])
    # Earlier runs have left the details of hidden checks in their records.
    unseen = [*hidden_paths(hidden, location), *state] if hidden else []
    extra = [location.project / os.path.expanduser(path) for path in settings.sandbox_writable]
    _make(extra)
    with scratch_folder(supervisor) as scratch:
        yield Sandbox(
            program,
            scratch,
            location.root,
            writable=_real([*_caches(location), *extra]),
            protected=[path for path in _real(protected) if not location.project.is_relative_to(path)],
            hidden=[path for path in _real(unseen) if not location.project.is_relative_to(path)],
            # Through these, a command could have the later steps of a CI job run anything.
            variables=dict.fromkeys(job_files(), os.devnull),
        )


def _bubblewrap(location: Location) -> str | None:
    """Never one that a command could have put into the work tree."""
    folders = [folder for folder in os.get_exec_path() if not Path(folder).resolve().is_relative_to(location.root)]
    found = shutil.which("bwrap", path=os.pathsep.join(folders))
    return found and os.path.abspath(found)


def _users_cache() -> Path:
    chosen = os.environ.get("XDG_CACHE_HOME", "")
    return Path(chosen if os.path.isabs(chosen) else os.path.expanduser("~/.cache"))


def _caches(location: Location) -> Iterator[Path]:
    yield _users_cache()
    for ecosystem in ecosystems():
        paths = (os.path.expanduser(os.path.expandvars(cache)) for cache in ecosystem.user_caches)
        caches = [Path(path) for path in paths if os.path.isabs(path)]
        if ecosystem.project_file and (location.project / ecosystem.project_file).exists():
            _make(caches[:1])
        yield from caches


def _make(folders: Sequence[Path]) -> None:
    for folder in folders:
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)


def _real(paths: Sequence[Path]) -> list[Path]:
    return list(dict.fromkeys(path.resolve() for path in paths))
