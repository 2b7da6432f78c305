"""Compares two verifications. This is the one meaning of "the same failure".

Tests are matched by check and id. Other failures are matched by check, file, kind and message, with counts,
whatever their line.
"""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from arios.diagnosis.volatile import mask_volatile
from arios.schema.results import Failure, Verification

Identity = tuple[str | None, ...]

# An absolute path differs between copies of a project. A number inside a word, as in F401, is part of a name.
_PATH_OR_NUMBER = re.compile(r"(?<![\w.])(?:/[^\s/'\"]+){2,}|\b0x[0-9a-f]+|\b\d+(?:\.\d+)?", re.IGNORECASE)


@dataclass
class Comparison:
    """Only errors count, and not warnings. The lists of tests hold pairs of a check's name and a test's id."""

    new: list[Failure] = field(default_factory=list)
    remaining: list[Failure] = field(default_factory=list)
    fixed: list[Failure] = field(default_factory=list)
    """What no longer fails in a check that ran again. A test among them may also have vanished or been skipped."""
    broken: list[tuple[str, str]] = field(default_factory=list)
    """Tests that passed before, and fail now."""
    skipped: list[tuple[str, str]] = field(default_factory=list)
    """Tests that ran before, and are skipped now."""
    vanished: list[tuple[str, str]] = field(default_factory=list)
    """Tests that ran before and are not named now. Known only where the runner names its passing tests."""


def compare(before: Verification, after: Verification, renames: Mapping[str, str] = {}) -> Comparison:
    """`renames` maps the paths of files that have moved since `before` to their new ones."""
    comparison = Comparison()
    old = failures_by_identity(before, renames)
    for identity, failures in failures_by_identity(after).items():
        known = len(old[identity])
        comparison.remaining += failures[:known]
        comparison.new += failures[known:]
        del old[identity][: len(failures)]
    ran = {check.name for check in after.result.checks if check.status != "skipped"}
    comparison.fixed = [failure for failures in old.values() for failure in failures if failure.check in ran]

    for check, tests in before.test_results.items():
        now = after.test_results.get(check, {})
        names_passes = "passed" in now.values()
        for test, verdict in tests.items():
            current = now.get(_moved(test, renames))
            if verdict == "passed" and current == "failed":
                comparison.broken.append((check, test))
            elif verdict != "skipped" and current == "skipped":
                comparison.skipped.append((check, test))
            elif verdict != "skipped" and not current and names_passes:
                comparison.vanished.append((check, test))
    return comparison


def failures_by_identity(verification: Verification, renames: Mapping[str, str] = {}) -> dict[Identity, list[Failure]]:
    """Every error, listed or not. A test counts once, however many errors it has."""
    errors = [*verification.result.failures, *verification.unlisted]
    for check, tests in verification.test_results.items():
        failed = (test for test, verdict in tests.items() if verdict == "failed")
        errors += (Failure(check=check, category="test_failure", test=test) for test in failed)
    found: dict[Identity, list[Failure]] = defaultdict(list)
    for failure in errors:
        if failure.severity != "error":
            continue
        if failure.test:
            found.setdefault((failure.check, _moved(failure.test, renames)), [failure])
        else:
            file = _moved(failure.file or "", renames)
            found[failure.check, failure.category, file, steady(failure.message.partition("\n")[0])].append(failure)
    return found


@lru_cache(maxsize=4096)
def steady(message: str) -> str:
    """The message without what differs between two occurrences of one failure."""
    return _PATH_OR_NUMBER.sub("#", mask_volatile(message))


def _moved(name: str, renames: Mapping[str, str]) -> str:
    """Follows a rename in a path, or in a test's id that starts with one."""
    path = name.partition("::")[0].partition(" > ")[0]
    return renames.get(path, path) + name[len(path) :]
