"""Short waits: start-up, and the gap after an app's ready line."""

import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median

from speed.projects import ARIOS, checkpoint, plan, project, require_ran, trivial_commands
from speed.table import Line, alone, compared, duration
from speed.timing import Cost, interleaved, median_cost, timed

# These are cheap and noisy, so each round takes several samples.
_START_UP_SAMPLES = 5
_READY_SAMPLES = 3
_READY_LIMIT = 0.050


def start_up(options: Namespace) -> Iterator[Line]:
    files = plan(trivial_commands(1))

    def first_run() -> Cost:
        with project(files) as new:
            return _one_step(new)

    with project(files) as used:
        trials: dict[str, Callable[[], Cost]] = {
            "python": partial(timed, [sys.executable, "-c", "pass"], used),
            "help": partial(timed, [ARIOS, "--help"], used),
            "first": first_run,
            "later": partial(_one_step, used),
        }
        interleaved(trials, 1)  # Warms the page cache, and gives `used` its state.
        results = interleaved(trials, options.rounds * _START_UP_SAMPLES)
    costs = {name: median_cost(samples) for name, samples in results.items()}
    python = "`python -c pass`"
    yield alone(python, costs["python"])
    yield compared("`arios --help`", costs["help"], python, costs["python"], 6)
    yield compared("One-step plan, a project's first run", costs["first"], python, costs["python"], 25)
    yield compared("One-step plan, a later run", costs["later"], python, costs["python"], 25)


def readiness(options: Namespace) -> Iterator[Line]:
    trials = {"at once": partial(_gap_after_ready, ":"), "after 0.3 s": partial(_gap_after_ready, "sleep 0.3")}
    for when, gaps in interleaved(trials, options.rounds * _READY_SAMPLES).items():
        gap = median(gaps)
        work = f"Ready line to the next check, app ready {when}"
        yield Line(work, duration(gap), target=f"< {_READY_LIMIT * 1000:g} ms", met=gap < _READY_LIMIT)


def _one_step(folder: Path) -> Cost:
    cost = timed([ARIOS, "execute", "plan.toml"], folder)
    require_ran(folder, 1, "arios")
    return cost


def _gap_after_ready(loading: str) -> float:
    """By the commands' own clocks, so it includes starting the check's bash."""
    files = checkpoint(
        start_command=f"{loading}; echo $EPOCHREALTIME >ready; echo listening; exec sleep 60",
        start_ready_pattern="listening",
        checks=[{"name": "next", "run": "echo $EPOCHREALTIME >checked"}],
    )
    with project(files) as folder:
        timed([ARIOS, "verify", "checkpoint.toml"], folder)
        return float((folder / "checked").read_text()) - float((folder / "ready").read_text())
