"""Notices when an older tree declares other packages than those that are installed today."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from arios.experiments.base_changes import declared_dependencies, is_installed_from
from arios.experiments.culprit.history import History, Point
from arios.project.ecosystem import language_of
from arios.project.manifests import normalised
from arios.project.paths import is_lock_file
from arios.project.tree import as_text
from arios.schema.results import CheckpointResult, Failure
from arios.workspace.substitution import File

_MOST_UPGRADES = 10
# A line that names a package, with the next one if a lock file gives the version there.
_ENTRY = re.compile(
    r"""^[ \t]*(?:name = )?["']?(?:\S*node_modules/|/)?(@?[A-Za-z][\w.-]*(?:/[\w.-]+)?).*(?:\n[ \t]*"?version\b.*)?""",
    re.MULTILINE,
)
_QUOTED_REQUIREMENT = re.compile(r"""["']([A-Za-z][\w.-]*)(?:\[[^\]]*\])? ?[<>=~!]=?[^"'\n]*""")
_IMPORT = re.compile(r"\b(?:import|from|require)\b[ \t(]*[\"']?(@?[\w-]+(?:/[\w.-]+)?)")
_QUOTED_NAME = re.compile(r"""["']([\w@][\w/.-]*)["']""")
_INSTALLED = re.compile(r"(?:node_modules|site-packages)/(@?[\w-]+(?:/[\w.-]+)?)")


@dataclass
class Dependencies:
    """Compares the manifests of older trees with today's.

    Only for packages that are installed beforehand. A compiler that fetches its own always has the right ones.
    """

    history: History
    _differences: dict[Point, dict[str, str]] = field(default_factory=dict)

    def of(self, point: Point) -> dict[str, str]:
        """The text of each of the point's manifests that declares other packages than today's."""
        if point not in self._differences:
            paths = self.history.paths_between(point, self.history.today)
            paths.update(point.overlay.paths if point.overlay else ())
            then = self.history.files(point, self._manifests(paths))
            now = self.history.files(self.history.today, then)
            self._differences[point] = {
                path: _text(file) for path, file in then.items() if _declares_other(path, file, now.get(path))
            }
        return self._differences[point]

    def upgraded_since(self, point: Point, sources: Iterable[str], red: CheckpointResult) -> list[str]:
        """The packages with another version since the point that the sources import, or that the failure ran in."""
        then = self.of(point)
        changed: set[str] = set()
        for path, file in self.history.files(self.history.today, then).items():
            old = _entries(then[path])
            new = _entries(_text(file))
            changed.update(name for name in old.keys() & new.keys() if old[name] != new[name])
        imported = _packages(name for text in sources for name in _IMPORT.findall(text))
        in_stack = changed & _packages(_INSTALLED.findall(red.output))
        return sorted((changed & imported) | {name for name in in_stack if not self._only_runs_tests(name, red)})

    def not_installed(self, failures: Iterable[Failure]) -> list[str]:
        """The packages that failures miss although a manifest declares them. No commit is to blame for that."""
        messages = (failure.first_line for failure in failures if failure.category == "missing_dependency")
        missed = {normalised(name) for message in messages for name in _QUOTED_NAME.findall(message)}
        paths = self._manifests(self.history.workspace.files(self.history.now)) if missed else []
        files = self.history.files(self.history.today, [path for path in paths if not is_lock_file(path)])
        declared = " ".join(str(declared_dependencies(path, _text(file))) for path, file in files.items())
        return sorted(missed.intersection(map(normalised, re.findall(r"[\w@/.-]+", declared))))

    def upgrades(self, oldest: Point) -> list[Point]:
        """The newest commits that changed a manifest in which the oldest point differs from today."""
        return self.history.touching(self.of(oldest), oldest.id if oldest.is_commit else None, _MOST_UPGRADES)

    def _only_runs_tests(self, package: str, red: CheckpointResult) -> bool:
        """The test runner and the library of assertions are in the stack of every failure, whatever its cause."""
        paths = [path for path in self.history.paths_with(package.replace("-", ".")) if language_of(path)]
        files = self.history.files(self.history.today, paths)
        users = {path for path, file in files.items() if package in _packages(_IMPORT.findall(_text(file)))}
        if users:
            return self.history.tests_among(users) == users
        return any(check.runner in re.split(r"[@/-]", package) for check in red.checks)

    def _manifests(self, paths: Iterable[str]) -> list[str]:
        return [path for path in paths if is_installed_from(path, self.history.project)]


def _declares_other(path: str, then: File | None, now: File | None) -> bool:
    if is_lock_file(path) and not then:
        return False  # A tool may have written a lock file that the project doesn't keep.
    return declared_dependencies(path, _text(then)) != declared_dependencies(path, _text(now))


def _packages(modules: Iterable[str]) -> set[str]:
    """A slash may be part of a package's name, or lead to a module inside it."""
    return {normalised(name) for module in modules for name in (module, module.partition("/")[0])}


def _text(file: File | None) -> str:
    return as_text(file.content) if file else ""


def _entries(text: str) -> dict[str, set[str]]:
    entries: dict[str, set[str]] = {}
    for match in [*_ENTRY.finditer(text), *_QUOTED_REQUIREMENT.finditer(text)]:
        entries.setdefault(normalised(match[1]), set()).add(match[0].strip(" \t,"))
    return entries
