"""The command line of scripts/prompt-benchmark."""

import sys
import tempfile
from pathlib import Path

import click
from verdict.history import commits_of

from prompt.bugs import BugClone

_TRIES_PER_BUG = 3


@click.command(context_settings={"show_default": True})
@click.argument("repository", type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path))
@click.option(
    "--test", metavar="CMD", required=True, help="Runs the tests. {tests} stands for those that a fix changed."
)
@click.option("--setup", metavar="CMD", help="Installs the dependencies. It runs once, in the scratch clone.")
@click.option("--size", default=10, type=click.IntRange(1), help="Fixes to take back, newest first.")
@click.option("--arios", type=click.Path(exists=True, dir_okay=False), help="Another arios program to measure.")
def main(repository: Path, test: str, setup: str | None, size: int, arios: str | None) -> None:
    """Take back fixes of a git REPOSITORY, and count the debug prompts that show every place that the fix changed."""
    program = [str(Path(arios).absolute())] if arios else [sys.executable, "-P", "-m", "arios"]
    fixes = [commit for commit in commits_of(repository) if commit.is_fix]
    results: list[bool] = []
    with tempfile.TemporaryDirectory(prefix="arios-prompt-") as scratch:
        clone = BugClone(repository, Path(scratch), test, program)
        clone.create(setup)
        for commit in fixes[: _TRIES_PER_BUG * size]:
            places = list(clone.places_of(commit))
            prompt = clone.prompt_without(commit) if places else None
            if prompt is None:
                continue
            missed = [f"{place.path}:{place.lines.start}" for place in places if not place.is_in(prompt)]
            results.append(not missed)
            shown = f"{len(places) - len(missed)} of {len(places)} places in {len(prompt.encode())} bytes"
            click.echo(" ".join([commit.id[:10], shown, *missed[:5]]), err=True)
            if len(results) == size:
                break
    click.echo(f"{sum(results)} of {len(results)} prompts show every place that the fix changed.")


if __name__ == "__main__":
    main(prog_name="scripts/prompt-benchmark")
