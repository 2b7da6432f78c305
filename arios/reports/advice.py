"""Chooses the one thing to do after a run, and lists the other ways on."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass

from arios.journal.state import RunState
from arios.reports.problems import remedies
from arios.reports.tree_state import named
from arios.reports.verdict import found_fix, landed_tasks
from arios.schema.config import BUILTIN
from arios.schema.events import RunFinished
from arios.schema.plan import DEFAULT_CHECKPOINT
from arios.schema.report import NextStep, Report
from arios.schema.results import RecoveryAttempt

# The rules that --allow-test-edits lifts.
_RULES_ON_TESTS = {"test_edited", "inline_test", "fixture_edited", "test_config", "lint_config", "check_script"}
_RULES_ON_TESTS |= {"test_vanished", "test_skipped", "totals_missing"}
_LOOK_AT_FINDINGS = "Look at each place that needs review, and keep the change only if you agree with it"
_ADD_A_CHECKPOINT = "No checkpoint passed after the last step. End the plan with one; `arios init` writes a first"


def with_advice(report: Report, state: RunState, ending: RunFinished) -> Report:
    advice = _Advice(report, state, ending)
    step = advice.next_step()
    sentences = [*remedies(report), *([str(step)] if step else []), *advice.other_ways()]
    return report.model_copy(update={"next_step": step, "recommendations": list(dict.fromkeys(sentences))})


@dataclass
class _Advice:
    report: Report
    state: RunState
    ending: RunFinished

    def __post_init__(self) -> None:
        self._definition = self.state.definition
        self._resume = f"arios resume {self.report.run_id}"
        self._apply = f"arios apply {self.report.run_id}"
        self._read = f"arios report {self.report.run_id}"
        self._red = next((result for result in self.report.checkpoints if not result.passed), None)

    def next_step(self) -> NextStep | None:
        report = self.report
        if night := self._definition.part_of:
            return _step("This is one task of a backlog. See where its work went", f"arios report {night}")
        if report.tasks:
            return next(iter(self._ways_after_tasks()), None)
        if report.command == "bisect" and report.reason in (None, "check_failed"):
            return self._after_bisect()
        if report.success:
            return self._after_green()
        if found_fix(report):
            return self._after_dry_run()
        if report.command not in ("execute", "recover"):
            return self._after_judging()
        return self._after_stop() or self._after_red()

    def other_ways(self) -> Iterator[str]:
        report = self.report
        if self._definition.part_of:
            return
        if report.tasks:
            yield from map(str, self._ways_after_tasks()[1:])
            return
        if report.success and report.branch:
            yield f"`{self._apply}` takes the change without its commit."
        if report.review and any(each.step_id and each.findings for each in self.state.reviews.values()):
            yield "If a step is meant to change tests or configuration, list them in its `may_edit`."
        if report.rejections and all(violation.rule in _RULES_ON_TESTS for violation in report.rejections):
            yield "If the rejected edits are meant, --allow-test-edits makes them findings to review."
        if report.status == "failed" and not found_fix(report):
            if self._can_revert and self.ending.spare_agent:
                yield f"`{self._resume} --revert` takes back the hunks that caused the failure."
            yield from self._about_attempts(self._red.attempts if self._red else [])
            yield from self._about_rollback()
        yield from self._about_saved_files()

    def _after_green(self) -> NextStep | None:
        report = self.report
        if report.branch:
            return _step(self._if_you_agree("take the change"), f"git merge {shlex.quote(report.branch)}")
        if report.patch_path:
            return _step(self._if_you_agree("take the change"), self._apply)
        if report.work_copy and report.status == "recovered":
            return _step("The fix changed only ignored files, in the work copy. Run again with --no-isolate to have it")
        if report.review:
            return _step(_LOOK_AT_FINDINGS, self._show_change())
        if self.state.noted("weakened"):
            return _step("Review the changed tests under `unverified`; if that is meant, list them in `may_edit`")
        if replays := [check.replay for result in report.checkpoints for check in result.checks if check.replay]:
            return _step(replays[0].removesuffix("."))
        if command := self._show_change():
            return _step("Read the change" if report.commit else "Read the repair before you commit it", command)
        if flaky := next((result for result in report.checkpoints if result.flaky), None):
            return _step(f"Find out why checkpoint {flaky.name} is flaky. --fail-on-flaky makes such a run red")
        if not report.verified and report.command == "execute":
            return _step(_ADD_A_CHECKPOINT)
        return None

    def _if_you_agree(self, action: str) -> str:
        if self.report.review:
            return f"If you accept what needs review, {action}"
        return action.capitalize()

    def _show_change(self) -> str | None:
        if self.report.commit:
            return f"git show {self.report.commit[:10]}"
        return self._read if self.state.fix_patches and not self.report.work_copy else None

    def _after_dry_run(self) -> NextStep:
        if self.state.fix_patches:
            return _step(self._if_you_agree("take the fix"), self._apply)
        return _step("The verified fix changes no tracked file. Run again without --dry-run to keep it")

    def _after_judging(self) -> NextStep:
        """For the commands that change nothing, and that can't be resumed."""
        report = self.report
        again = self._on_checkpoint(report.command)
        if report.status != "failed":
            return _step("Start it again", again)
        if report.violations:
            return _step("Take back each rejected edit and fix the code instead, then review again", again)
        if report.reason == "unverified":
            return _step(_LOOK_AT_FINDINGS)
        if report.command == "review":
            return _step("Fix what failed, then review again", again)
        return _step("Try a repair", self._on_checkpoint("recover"))

    def _after_bisect(self) -> NextStep | None:
        recover = self._on_checkpoint("recover")
        if self._has_tested_revert:
            return _step("Fix that change, or take its hunks back", recover and f"{recover} --revert")
        return _step("Try a repair", recover) if self._red else None

    @property
    def _has_tested_revert(self) -> bool:
        return bool(self._red and self._red.culprit and self._red.culprit.revert_passes)

    @property
    def _can_revert(self) -> bool:
        is_untried = self.report.command == "recover" and not self._definition.settings.recovery.revert
        return is_untried and self._has_tested_revert

    def _after_stop(self) -> NextStep | None:
        """For the ends at which nothing has failed."""
        match self.report.reason:
            case "approval":
                return self._approval()
            case "agent_unavailable" if self.state.definition.settings.work.temporal:
                return _step("Once the server, the remote and a worker are ready, go on", self._resume)
            case "agent_unavailable":
                return _step("Once the agent works (`arios doctor` checks it), go on", self._resume)
            case "internal" if not self.ending.resumable:
                return _step("This run can't be continued; check the tree by hand and start a new run")
            case "signal" | "internal" if self.state.attempt_in_flight or self.state.restoring:
                return _step("Roll the unfinished work back, and go on", self._resume)
            case "signal" | "internal":
                return _step("Go on from where it stopped, without running finished work again", self._resume)
            case "budget":
                return _step("Go on with a fresh budget, which --max-time or --max-cost can change", self._resume)
        return None

    def _approval(self) -> NextStep:
        waiting = list(self.state.holds or self.state.awaited)
        command = " ".join([self._resume, *(f"--approve {shlex.quote(step_id)}" for step_id in waiting)])
        if any(step.asks_for_text and step.id in waiting for step in self._definition.plan.iter_steps()):
            return _step("Put your answer in place of ANSWER, and go on", f"{command} --answer ANSWER")
        return _step("If you approve, go on", command)

    def _after_red(self) -> NextStep:
        report = self.report
        where = f" in the work copy {report.work_copy}" if report.work_copy else ""
        if report.reason == "flaky":
            return _step("Make the flaky check deterministic, or run without --fail-on-flaky")
        if report.reason == "unverified" and report.review:
            return _step(_LOOK_AT_FINDINGS, self._read)
        if report.reason == "unverified":
            return _step(_ADD_A_CHECKPOINT)
        if self._red and self._red.attempts and self._red.attempts[-1].outcome == "agent_error":
            return _step("The agent itself failed, so check its set-up", "arios doctor")
        if agent := self.ending.spare_agent:
            return _step("Hand it to a coding agent", f"{self._resume} --agent {agent}")
        if self._can_revert:
            return _step("Fix that change by hand, or have its hunks taken back", f"{self._resume} --revert")
        if report.hidden and not report.hidden[-1].passed:
            return _step("Say more in the task, or make one of the hidden checks visible, then go on", self._resume)
        return _step(f"Fix what failed by hand{where}, then go on", self._resume)

    def _ways_after_tasks(self) -> list[NextStep]:
        """A stopped run goes on first. After one that reached its end, what landed comes before what failed."""
        statuses = {task.status for task in self.report.tasks}
        stop = self._after_stop()
        ways = [stop, self._merge_tasks()]
        if not stop and {"failed", "pending"} <= statuses:
            ways.append(_step("Fix what made the tasks fail alike, then go on", self._resume))
        elif not stop and "failed" in statuses:
            ways.append(_step("Try the failed tasks again", self._resume))
        elif not stop and "pending" in statuses:
            text = "See the checkpoint's result, commit a fix and start again"
            ways.append(_step(text, self._on_checkpoint("verify")))
        return list(filter(None, ways))

    def _merge_tasks(self) -> NextStep | None:
        landed = landed_tasks(self.report.tasks)
        if not landed or not self.report.branch:
            return None
        text = self._if_you_agree(f"take {landed}")
        return _step(text, f"git merge {shlex.quote(self.report.branch)}")

    def _on_checkpoint(self, command: str) -> str | None:
        """The command for this run's checkpoint and base. None for a checkpoint that a program made."""
        definition = self._definition
        reference = definition.plan.phases[0].checkpoint[0]
        if not isinstance(reference, str):
            return None
        words = ["arios", command, *([] if reference == DEFAULT_CHECKPOINT else [reference])]
        if definition.review:
            words += definition.review.flags
        elif definition.options.base:
            words += ["--base", definition.options.base]
        return shlex.join(words)

    def _about_attempts(self, attempts: list[RecoveryAttempt]) -> Iterator[str]:
        rejected = [attempt for attempt in attempts if attempt.outcome == "rejected" and attempt.patch_path]
        if rejected:
            last = rejected[-1]
            is_about_tests = all(violation.partition(":")[0] in _RULES_ON_TESTS for violation in last.violations)
            yield (
                f"If the rejected attempt {last.attempt} is right after all, "
                f"accept it with `{self._apply} {self._attempt_flags(last)}`"
                + (", or let repairs edit tests with --allow-test-edits." if is_about_tests else ".")
            )
        if any(attempt.outcome == "progress" for attempt in attempts) and not self._definition.options.keep_changes:
            yield "Some attempts made progress, which was rolled back with the rest. --keep-changes keeps it."
        if attempts and self._definition.settings.ladder == [BUILTIN]:
            yield "`arios doctor` lists the coding agents that --agent can name, and how to install them."
        elif self.report.reason == "exhausted":
            yield f"For more tries, resume with `--max-attempts {self._definition.settings.recovery.max_attempts + 2}`."
        elif attempts:
            yield "For another agent, resume with `--agent NAME`."

    def _about_rollback(self) -> Iterator[str]:
        for undo in self.report.rollback_steps:
            if undo.status == "failed":
                yield f"Undo step {undo.step_id} by hand, since its undo failed."
        if self.state.unkept_patch:
            yield f"`{self._apply} --discarded` puts the run's unverified changes into your work tree."

    def _about_saved_files(self) -> Iterator[str]:
        """Nothing tells a person's edit from an agent's, so this leads to everything that was rolled back."""
        attempts = [attempt for result in self.report.checkpoints for attempt in result.attempts]
        undone = [one for one in attempts if one.outcome not in ("fixed", "progress") and one.patch_path]
        patches = dict.fromkeys([*(attempt.patch_path for attempt in undone), *self.report.discarded_patches])
        if patches and not self.report.work_copy:
            folder = self._definition.options.report_dir or ".arios/report"
            files = {name for attempt in undone for name in attempt.changed_files}
            saved = f"one of {named(files, most=10)}" if len(files) > 1 else named(files) or "a file"
            places = ", ".join(f"{folder}/{patch}" for patch in patches)
            yield f"If you saved {saved} during the run and miss your edit, look in {places}."

    def _attempt_flags(self, attempt: RecoveryAttempt) -> str:
        """Attempts are numbered for each checkpoint, so with several the number alone is not enough."""
        tried = {name: checkpoint for name, checkpoint in self.state.checkpoints.items() if checkpoint.attempts}
        flags = f"--attempt {attempt.attempt}"
        for name, checkpoint in tried.items():
            if len(tried) > 1 and any(finished.attempt == attempt for finished in checkpoint.attempts):
                flags += f" --checkpoint {shlex.quote(name)}"
        return flags


def _step(text: str, command: str | None = None) -> NextStep:
    return NextStep(text=text, command=command)
