"""Experiments: did a repair's patch cause the green, and is the patch all of it?"""

import posixpath
import re
from collections.abc import Callable, Collection
from fnmatch import fnmatch

from arios.checkpoint.selection import Selection, failing_tests
from arios.diagnosis.compare import compare
from arios.experiments.lab import Lab, Specimen, what_fails_again
from arios.project.ecosystem import any_ecosystem, language_of
from arios.project.manifests import normalised
from arios.project.paths import is_built, is_installed
from arios.project.tree import Tree
from arios.schema.results import ReviewFinding, Verification
from arios.workspace.snapshot import listed
from arios.workspace.trees import SnapshotTree


def require_same_failure(lab: Lab, before: str, failure: Verification) -> None:
    """The control, to be run before any repair: the unchanged tree must fail in the copy as it does in place."""
    if not _fails_again(lab, before, failure):
        raise lab.disagreement("what fails in the project does not fail there")


def doubt_about_cause(
    lab: Lab,
    before: str,
    after: SnapshotTree,
    failure: Verification,
    green: Verification,
    run_in_place: Callable[[Selection], Verification],
) -> ReviewFinding | None:
    """Takes the patch out and puts it in again, and returns a finding unless the failure comes and goes with it.

    The lab's copy must still have the ignored files from before the repair.
    """
    tests = _still_there(failing_tests(failure), green)
    if not _fails_again(lab, before, failure):
        return not_the_cause("the failure stays away without its patch, so it was flaky or lay outside the project")
    ignored = lab.copy.ignored_changes()
    if not what_fails_again(green, lab.run(Specimen(after.snapshot), tests, sets_up=bool(ignored))):
        return None
    if ignored:
        lab.copy.sync_ignored()
        if not what_fails_again(green, lab.run(Specimen(after.snapshot), tests)):
            return None if is_declared_install(ignored, after) else incomplete_patch(ignored)
    if problem := what_fails_again(green, run_in_place(tests)):
        return not_the_cause(f"with the patch in place, {problem} passed once and then failed again")
    raise lab.disagreement("what the repair made pass in the project fails there")


def doubt_about_pass_without_patch(lab: Lab, tree: SnapshotTree, failure: Verification) -> ReviewFinding | None:
    """Tells a flake from a change to ignored files alone. The lab's copy must still have those from before."""
    ignored = [
        path for path in lab.copy.ignored_changes() if is_installed(path) or language_of(path) or not is_built(path)
    ]
    if not ignored or is_declared_install(ignored, tree) or not _fails_again(lab, tree.snapshot, failure):
        return None
    return incomplete_patch(ignored)


def doubt_about_ignored_files(
    lab: Lab, after: str, ignored: Collection[str], green: Verification
) -> ReviewFinding | None:
    """For work that has changed those ignored files, of which no earlier state was kept: tries it without them."""
    if not what_fails_again(green, lab.run(Specimen(after, without=ignored), sets_up=True)):
        return None
    lab.copy.sync_ignored()
    lab.control(after, green, None)
    return incomplete_patch(ignored)


def not_the_cause(evidence: str) -> ReviewFinding:
    return ReviewFinding(rule="not_the_cause", message=f"the repair may be no fix: {evidence}")


def incomplete_patch(ignored: Collection[str]) -> ReviewFinding:
    message = f"the checks pass only with changes to ignored files, which no patch or commit holds: {listed(ignored)}"
    return ReviewFinding(rule="incomplete_patch", message=message)


def is_declared_install(ignored: Collection[str], tree: Tree) -> bool:
    """Whether a package manager installed what a manifest declares, as it would in any fresh clone."""
    known = any_ecosystem()
    if not any(re.search(known.install_records, path) for path in ignored):
        return False
    matches = filter(None, (re.search(known.installed_package, path) for path in ignored))
    names = {normalised(match[match.lastindex or 0]) for match in matches}
    manifests = [
        path
        for path in tree.files
        if not is_installed(path) and any(fnmatch(posixpath.basename(path), name) for name in known.manifests)
    ]
    declared = {normalised(word) for path in manifests for word in re.findall(r"[\w@/.-]+", tree.text(path))}
    return bool(names & declared)


def _fails_again(lab: Lab, snapshot: str, failure: Verification) -> bool:
    again = lab.run(Specimen(snapshot), failing_tests(failure))
    if any(again.missing.values()) and not compare(failure, again).remaining:
        again = lab.run(Specimen(snapshot), {check: [] for check in again.missing})
    # With failures that count as known, a check is red whatever the repair does.
    return bool(compare(failure, again).remaining) if failure.known else not again.result.passed


def _still_there(tests: Selection, green: Verification) -> Selection:
    """A repair may change a test's id, and a file that failed to load may now have no tests of its own."""
    chosen = {}
    for check, ids in tests.items():
        passed = green.test_results.get(check, {})
        is_known = all(test in passed or any(other.startswith(test) for other in passed) for test in ids)
        chosen[check] = ids if is_known else []
    return chosen
