"""Snapshots of a large tree, and that a green `verify` takes none."""

from argparse import Namespace
from collections.abc import Iterator

from arios.workspace.location import locate
from arios.workspace.store import store_file
from speed import snapshots
from speed.projects import ARIOS, checkpoint, project, require_ran, trivial_commands
from speed.table import Line
from speed.timing import timed

_WORK = {"cold": "cold snapshot", "warm": "warm snapshot", "restore": "restore"}


def large_tree(options: Namespace) -> Iterator[Line]:
    for name, ratio in snapshots.measure(options.files, options.rounds).items():
        limit = snapshots.TARGETS[name]
        work = f"{options.files:,} files: {_WORK[name]}"
        yield Line(work, against="`git status`", cpu_ratio=ratio, target=f"CPU ratio ≤ {limit:g}", met=ratio <= limit)

    with project(checkpoint(build_command=trivial_commands(1)[0])) as folder:
        timed([ARIOS, "verify", "checkpoint.toml"], folder)
        require_ran(folder, 1, "arios")
        taken = store_file(locate(folder).state_dir).exists()
    yield Line("Snapshots by a green `verify`", "some" if taken else "none", target="none", met=not taken)
