"""What snapshots of a large tree cost, as multiples of the CPU time of `git status` on the same tree."""

import os
import resource
import shutil
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from arios.process.supervisor import Supervisor
from arios.workspace.location import Location, locate
from arios.workspace.workspace import Workspace

TARGETS = {"cold": 15.0, "warm": 6.0, "restore": 8.0}
_FILES_PER_FOLDER = 50
_EDITED_FILES = 20
_RULES = "node_modules/\ndist/\ncoverage/\n*.log\n*.py[cod]\n.env\n.env.*\n!.env.example\n/tmp\n**/generated/*.js\n"


def measure(files: int, rounds: int) -> dict[str, float]:
    """The medians for `cold`, `warm` and `restore`. Each is the work of a new process, with nothing in memory."""
    with tempfile.TemporaryDirectory(prefix="arios-bench-") as folder:
        root = Path(folder, "project")
        _make_project(root, files)
        location = Location(root, root, locate(root).git_dir, Path(folder, "state"))
        results = [_round(location) for _ in range(rounds)]
    return {name: statistics.median(result[name] for result in results) for name in TARGETS}


def _round(location: Location) -> dict[str, float]:
    shutil.rmtree(location.state_dir, ignore_errors=True)
    ids: list[str] = []

    def in_workspace(work: Callable[[Workspace], object]) -> float:
        def run() -> None:
            with Supervisor() as supervisor, closing(Workspace(location, supervisor, "benchmark")) as workspace:
                work(workspace)

        return _cpu_seconds(run)

    _git(location.root, "status", "--porcelain")
    status = statistics.median(_cpu_seconds(lambda: _git(location.root, "status", "--porcelain")) for _ in range(3))
    seconds = {"cold": in_workspace(lambda workspace: workspace.snapshot())}
    _edit(location.root, "the user's edit")
    seconds["warm"] = in_workspace(lambda workspace: ids.append(workspace.snapshot()))
    _edit(location.root, "the attempt's edit")
    seconds["restore"] = in_workspace(lambda workspace: workspace.restore(ids[0], location.state_dir / "left.patch"))
    return {name: value / status for name, value in seconds.items()}


def _make_project(root: Path, files: int) -> None:
    for top, count in (("src", files), ("node_modules", files // 2)):
        for number in range(count):
            package, module = divmod(number // _FILES_PER_FOLDER, 20)
            folder = root / top / f"package{package}" / f"module{module}"
            if number % _FILES_PER_FOLDER == 0:
                folder.mkdir(parents=True)
            (folder / f"file{number}.js").write_text(f"export const value{number} = {number};\n" * 20)
    (root / ".gitignore").write_text(_RULES)
    _git(root, "init", "-q")
    _git(root, "-c", "core.bigFileThreshold=1", "add", "-A")  # Writes one pack, as a clone has.
    _git(root, "commit", "-qm", "Start")


def _edit(root: Path, text: str) -> None:
    for path in sorted((root / "src/package0/module0").iterdir())[:_EDITED_FILES]:
        with path.open("a") as file:
            file.write(f"// {text}\n")


def _git(root: Path, *arguments: str) -> None:
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    settings = ["-c", "user.name=bench", "-c", "user.email=bench@example.invalid", "-c", "gc.auto=0"]
    env["GIT_CONFIG_GLOBAL"] = os.devnull
    subprocess.run(["git", *settings, *arguments], cwd=root, env=env, check=True, stdout=subprocess.DEVNULL)


def _cpu_seconds(work: Callable[[], None]) -> float:
    """User and system time, with that of child processes."""

    def used() -> float:
        usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
        return sum(usage.ru_utime + usage.ru_stime for usage in usages)

    start = used()
    work()
    return used() - start
