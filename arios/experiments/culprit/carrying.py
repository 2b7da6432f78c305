"""Makes the overlays with which a test can run in trees that are older than it."""

import posixpath
import stat
from collections.abc import Collection, Iterator
from dataclasses import replace

from arios.experiments.culprit.history import History, Overlay, Point
from arios.experiments.culprit.slicing import Wanted, sliced
from arios.project.ecosystem import language_of, read_source
from arios.project.source import Source
from arios.project.tree import joined
from arios.schema.results import Failure
from arios.workspace.substitution import File

_KINDS_OF_DATA = ("test", "fixture", "snapshot")


def overlays_of_tests(history: History, older: Point, bad: Point, failures: Collection[Failure]) -> Iterator[Overlay]:
    """Yield ways to carry back the tests that `bad` brought: first the failing ones alone, then their whole files.

    The rest of a file may use code that an older tree lacks, and then none of its tests would build or load.
    """
    changed = history.paths_between(older, bad)
    tests = history.tests_among(changed)
    whole = Overlay(history.snapshot_of(bad, tests), frozenset(tests))
    if alone := _failing_tests_alone(history, bad, changed, whole, _wanted(history, failures)):
        yield alone
    if tests:
        yield whole


def parts_of_tests(history: History, point: Point, paths: Collection[str], failures: Collection[Failure]) -> set[str]:
    """Return the files that hold one of the failed tests, or data that may be its cases.

    A failure's place alone doesn't tell, since it may be in a helper that all tests share.
    """
    named = [name for each in failures if each.test for name in (each.file, each.test.partition("::")[0]) if name]
    found = {joined(history.project, name) for name in named}.intersection(paths)
    found |= history.tests_among([path for path in paths if not language_of(path)], _KINDS_OF_DATA)
    sources = _sources(history.files(point, [path for path in paths if language_of(path)]))
    mixed = {path for path, source in sources.items() if source.inline_tests()}
    wanted = _wanted(history, failures)
    return found.union(path for path, source in sources.items() if sliced({path: source}, wanted, mixed))


def _failing_tests_alone(
    history: History, bad: Point, changed: Collection[str], whole: Overlay, wanted: Wanted
) -> Overlay | None:
    """It covers each test file in their folders, since a compiler may build those together."""
    sources = _sources(history.files(bad, [path for path in changed if language_of(path)]))
    mixed = {path for path, source in sources.items() if path not in whole.paths and source.inline_tests()}
    holders = {
        path for path in mixed.union(sources.keys() & whole.paths) if sliced({path: sources[path]}, wanted, mixed)
    }
    if not holders:
        return None
    beside = history.tests_among(history.paths_ever_in({posixpath.dirname(path) for path in holders - mixed}))
    languages = set(map(language_of, holders))
    files = history.files(bad, holders.union(path for path in beside if language_of(path) in languages))
    texts = sliced(_sources(files), wanted, mixed)
    inline = tuple((path, texts.pop(path)) for path in sorted(holders & mixed))
    for path, text in texts.items():
        if file := files[path]:
            files[path] = File(file.mode, text.encode(errors="surrogateescape"))
    overlay = history.overlay({path: file for path, file in files.items() if path not in mixed}, whole)
    return replace(overlay, inline_tests=inline, is_cut=True)


def _wanted(history: History, failures: Collection[Failure]) -> Wanted:
    lines: dict[str, list[int]] = {}
    for failure in failures:
        if failure.test and failure.file and failure.line:
            lines.setdefault(joined(history.project, failure.file), []).append(failure.line)
    return Wanted([failure.test for failure in failures if failure.test], lines)


def _sources(files: dict[str, File | None]) -> dict[str, Source]:
    return {
        path: read_source(file.content.decode(errors="surrogateescape"), language_of(path))
        for path, file in files.items()
        if file and stat.S_ISREG(file.mode)
    }
