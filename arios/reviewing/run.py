"""A review as a run, with a journal and a report like any other."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from arios.executor.registry import ToolRegistry
from arios.project.tree import joined
from arios.recovery.context import RunContext
from arios.recovery.guards import as_review, policy_of
from arios.recovery.verdict import Verdict
from arios.reviewing.judging import verdict_on_diff, verdict_with_checks
from arios.reviewing.newly_ignored import newly_ignored
from arios.reviewing.trees import base_tree, scratch_git
from arios.runner.delivery import Delivered
from arios.runner.nesting import with_own_report_if_nested
from arios.runner.preparation import check_ready_to_run, require_step_agents
from arios.runner.run import Run
from arios.runner.session import Frontend, Session
from arios.schema.definition import RunDefinition
from arios.schema.errors import CopyError, RunFailed
from arios.schema.events import GateSettled, Reviewed, ReviewedChangeSaved
from arios.schema.results import ReviewFinding
from arios.workspace.git import Git
from arios.workspace.location import Location
from arios.workspace.tree_objects import write_index, write_work_tree
from arios.workspace.trees import CommitTree, SnapshotTree

_OWN_CHECKPOINT = "the base has no such checkpoint, so the change was judged by one that it brings itself"
_MOST_COMMITS_TOLD = 20
_MOST_FINDINGS_SHOWN = 200


def start_review(location: Location, definition: RunDefinition, frontend: Frontend) -> Delivered:
    check_ready_to_run(definition, location)
    require_step_agents(definition, location, set())
    definition = with_own_report_if_nested(definition, location, "nested-review")
    with _session_for(definition, location, frontend) as session:
        return Review(session.start(definition), frontend).to_its_end()


def _session_for(definition: RunDefinition, location: Location, frontend: Frontend) -> Session:
    """Staged changes that differ from the work tree are checked in a work copy."""
    if not definition.is_isolated:
        return Session(location, ToolRegistry(), frontend)
    from arios.runner.isolation import IsolatedSession

    return IsolatedSession(location, ToolRegistry(), frontend, resumable=False)


class Review(Run):
    def _carry_out(self) -> None:
        context = self._context
        with self._supervisor.preempting(), scratch_git(context.location, self._supervisor) as git:
            before, after = self._trees(git)
            changed = [change.path for change in before.changes_to(after)]
            self._judge(git, before, after, changed)
            self._save_files_with_findings(git, before, after, changed)
        if not all(checkpoint.result and checkpoint.result.passed for checkpoint in self._state.checkpoints.values()):
            raise RunFailed("check_failed", f"Checkpoint {self._state.definition.plan.name} failed.")
        if self._state.violations:
            raise RunFailed("unverified")
        for checkpoint_id in self._state.checkpoints:
            self._recorder.record(GateSettled(gate=checkpoint_id, outcome="passed"))

    def _trees(self, git: Git) -> tuple[CommitTree, CommitTree]:
        """Returns the base, and the index or the work tree."""
        definition = self._state.definition
        git_dir = self._context.location.git_dir
        assert definition.review and git_dir
        index = definition.review.index
        after = write_index(git, Path(index)) if index else write_work_tree(git, git_dir / "index")
        return base_tree(git, definition.base), CommitTree(git, after)

    def _judge(self, git: Git, before: CommitTree, after: CommitTree, changed: list[str]) -> None:
        context = self._context
        definition = self._state.definition
        scope = definition.review
        assert scope
        if not scope.index:
            project = joined(context.location.project_dir)
            findings = as_review(newly_ignored(before, after, changed, project), project)
            self._recorder.record(Reviewed(source="ignored", findings=findings))
        if not changed:
            name = definition.base.name if definition.base else "an empty repository"
            context.warn(f"Nothing differs from {name}. To review commits, name an earlier one with --base.")
        if not scope.runs_checks:
            self._recorder.note("unverified", "No check ran (--no-checks).")
            self._record(verdict_on_diff(policy_of(context), before, after))
            if not definition.reviewer:
                return
        now = context.workspace.snapshot()
        base = SnapshotTree.of_commit(context.workspace, now, before, after)
        if scope.runs_checks:
            self._judge_with_checks(base, now, scope.brings_checkpoint)
        if definition.reviewer:
            self._ask_reviewer(git, base.id, now)

    def _judge_with_checks(self, base: SnapshotTree, now: str, brings_checkpoint: bool) -> None:
        ((checkpoint, config),) = self._state.configured_checkpoints()
        for warning in self._state.definition.plan.warnings:
            self._context.warn(warning)
        for claim in checkpoint.phase.unverified:
            self._recorder.note("unverified", claim)
        verdict = verdict_with_checks(self._context, checkpoint, config, base, now)
        own = [ReviewFinding(rule="definition", message=_OWN_CHECKPOINT)] if brings_checkpoint else []
        self._record(replace(verdict, review=own + verdict.review))

    def _save_files_with_findings(self, git: Git, before: CommitTree, after: CommitTree, changed: list[str]) -> None:
        """Keeps their diff, so that a page can show each finding beside its line."""
        context = self._context
        findings = [*self._state.violations, *self._state.review][:_MOST_FINDINGS_SHOWN]
        places = {joined(context.location.project_dir, finding.file) for finding in findings if finding.file}
        if paths := places.intersection(changed):
            name = context.files.new("patches", "reviewed", ".patch")
            output = f"--output={context.files.folder / name}"
            git.run("--literal-pathspecs", "diff-tree", "-r", "-p", output, before.id, after.id, "--", *sorted(paths))
            self._recorder.record(ReviewedChangeSaved(patch_path=name))

    def _record(self, verdict: Verdict) -> None:
        violations = as_review(verdict.violations, self._context.location.project_dir)
        self._recorder.record(Reviewed(source="review", findings=verdict.review, violations=violations))

    def _ask_reviewer(self, git: Git, before: str, after: str) -> None:
        from arios.recovery.reviewer import LARGEST_PATCH, review_patch

        patch = self._context.workspace.patch(before, after, None, LARGEST_PATCH)
        base = self._state.definition.base
        log = git.attempt("log", f"-{_MOST_COMMITS_TOLD}", "--format=%B", f"{base.commit}..HEAD") if base else None
        task = log.output.decode(errors="replace").strip() if log else ""
        try:
            with _in_copy(self._context, after) as context:
                review_patch(context, task or "The change is not committed yet, and has no description.", patch)
        except CopyError as error:
            failed = ReviewFinding(rule="review_failed", message=f"The reviewer was not asked. {error}")
            self._recorder.record(Reviewed(source="reviewer", findings=[failed]))


@contextmanager
def _in_copy(context: RunContext, snapshot: str) -> Iterator[RunContext]:
    """What changes while a reviewer works is undone, and in the checkout that might be the user's own edits."""
    from arios.workspace.copies.lending import borrow_copy

    with borrow_copy(context.location, context.workdir) as copy:
        copy.set_to_snapshot(snapshot)
        yield replace(context, location=copy.location, workdir=copy.workdir)
