"""Finds code that a new ignore rule keeps out of the change, although the checks in the work tree can load it."""

import posixpath
from collections.abc import Iterator

from arios.guard.violation import Harm, Violation
from arios.project.ecosystem import language_of
from arios.project.ignore_rules import ignore_rules
from arios.project.paths import Layout, is_built, is_installed
from arios.project.tree import DiskTree, joined
from arios.workspace.trees import CommitTree

_MOST_FINDINGS = 5


def newly_ignored(before: CommitTree, work_tree: CommitTree, changed: list[str], project: str) -> list[Violation]:
    rule_files = [path for path in changed if posixpath.basename(path) == ".gitignore"]
    if not rule_files:
        return []
    ignored = work_tree.git.names("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    layout = Layout(before, project)
    disk = DiskTree(work_tree.root)
    findings = []
    for rule_file in rule_files:
        for path in _hidden_by(rule_file, before, work_tree, ignored):
            if language_of(path) or layout.kind(path, disk) in ("test_config", "lint_config"):
                message = f"a new rule in {rule_file} keeps {path} out of the change, but the checks can load it"
                findings.append(Violation("hidden_source", message, rule_file, harm=Harm.DOUBTFUL))
    return findings[:_MOST_FINDINGS]


def _hidden_by(rule_file: str, before: CommitTree, after: CommitTree, ignored: list[str]) -> Iterator[str]:
    """Yield files only. A folder that is ignored as a whole is nearly always some tool's output."""
    folder = posixpath.dirname(rule_file)
    old = ignore_rules(before.text(rule_file).splitlines())
    new = ignore_rules(after.text(rule_file).splitlines())
    for path in ignored:
        inner = posixpath.relpath(path, folder or ".")
        is_candidate = joined(folder, inner) == path and not inner.startswith("../")
        if is_candidate and new.covers(inner) and not old.covers(inner) and not (is_built(path) or is_installed(path)):
            yield path
