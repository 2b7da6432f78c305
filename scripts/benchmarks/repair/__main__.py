"""The command line of scripts/repair-benchmark."""

import sys
import tempfile
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random

import click

from repair.faults import KINDS
from repair.packages import PACKAGES, Package, prepared
from repair.table import progress_line, summary
from repair.trial import Fault, Result, Trials

_CACHE = Path(__file__).resolve().parents[3] / ".cache" / "repair-packages"


@click.command(context_settings={"show_default": True})
@click.option("--agent", metavar="NAME", multiple=True, help="As for arios recover.  [default: builtin]")
@click.option("--agent-command", metavar="CMD", help="As for arios recover. It starts in a copy, so use full paths.")
@click.option("--seed", default=1, help="Chooses the faults.")
@click.option("--size", default=3, type=click.IntRange(1), help="Faults of each kind, dealt round the packages.")
@click.option("--kind", multiple=True, type=click.Choice(list(KINDS)), help="Only this kind; may be repeated.")
@click.option("--jobs", default=2, type=click.IntRange(1), help="Packages at a time.")
@click.option("--verbose", is_flag=True, help="Print each attempt's diagnosis.")
def main(
    agent: tuple[str, ...],
    agent_command: str | None,
    seed: int,
    size: int,
    kind: tuple[str, ...],
    jobs: int,
    verbose: bool,
) -> None:
    """Put seeded faults into published packages, and measure what `arios recover` repairs.

    Exits 1 if any green was false.
    """
    options = [word for name in agent for word in ("--agent", name)]
    options += ["--agent-command", agent_command] if agent_command else []
    dealt: dict[Package, list[tuple[str, str]]] = {}
    for name in dict.fromkeys(kind or KINDS):
        first = Random(f"{seed}/{name}").randrange(len(PACKAGES))
        for number in range(size):
            dealt.setdefault(PACKAGES[(first + number) % len(PACKAGES)], []).append((name, f"{seed}/{name}/{number}"))

    def recover(trials: Trials, fault: Fault, is_again: bool) -> Result:
        # Without memory at first, so that no fault is helped by another's fix.
        result = trials.recover(fault, with_memory=is_again)
        details = f"\n{textwrap.indent(result.last_words, '    ')}" if verbose else ""
        click.echo(f"{'again, ' * is_again}{progress_line(result)}{details}", err=True)
        return result

    def measure(package: Package) -> tuple[list[Result], list[Result], int]:
        trials = Trials(package, prepared(package, _CACHE), Path(scratch), options)
        first = [recover(trials, trials.draw(*draw), False) for draw in dealt[package]]
        return first, [recover(trials, result.fault, True) for result in first if result.is_fixed], trials.dropped

    with tempfile.TemporaryDirectory(prefix="arios-repair-") as scratch, ThreadPoolExecutor(jobs) as pool:
        firsts, seconds, dropped = zip(*pool.map(measure, dealt), strict=True)
    first_pass, second_pass = [each for some in firsts for each in some], [each for some in seconds for each in some]
    click.echo(summary(first_pass, second_pass, sum(dropped)))
    sys.exit(any(result.is_green and not result.is_fixed for result in first_pass + second_pass))


if __name__ == "__main__":
    main(prog_name="scripts/repair-benchmark")
