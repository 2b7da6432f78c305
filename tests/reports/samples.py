"""Hand-built reports, for the ends and the text that real runs are slow to reach."""

from arios.schema.report import Feedback, Report, RollbackStep, StepResult, StepTry
from arios.schema.results import CheckpointResult, CheckResult, Failure, RecoveryAttempt, RecoveryResult, TestTotals

HOSTILE = (
    "<script>window.pwned=1</script><img src=x onerror=alert(1)> ]]> &amp; \x00\x07\x1b[31mred\x1b[0m \x9b \ufffe "
    "[bold red]rich[/] @octocat #12 :tada: [link](https://example.com) **bold** a|b $x$ `tick\n"
    "```\n# heading\n</details>\n::error::injected\r  ::stop-commands::token\n x ##[error]legacy ##vso[task.x]\n````"
)
START, END = "2026-01-14T02:00:00.000Z", "2026-01-14T02:00:30.000Z"

RED_ENDS = [
    *(
        ("failed", reason, 1)
        for reason in ("check_failed", "step_failed", "exhausted", "stuck", "gave_up", "budget", "flaky", "unverified")
    ),
    ("invalid", "invalid_input", 2),
    *(("blocked", reason, 3) for reason in ("approval", "agent_unavailable", "locked", "tree_changed")),
    ("error", "internal", 70),
    ("interrupted", "signal", 130),
    ("interrupted", "signal", 143),
]
GREEN_ENDS = [(status, None, 0) for status in ("passed", "recovered", "flaky")]


def step(id="build", status="passed", log=None, **fields):
    tries = [StepTry(started_at=START, finished_at=END, passed=status == "passed", log=log)]
    return StepResult(**{"id": id, "phase": "main", "status": status, "tries": tries, **fields})


def failure(**fields):
    known = {"check": "test", "category": "test_failure", "message": "expected 3", "file": "src/a.js", "line": 7}
    return Failure(**known | fields)


def checkpoint(*failures, log=None, **fields):
    status = "failed" if failures else "passed"
    check = CheckResult(name="test", status=status, log=log, tests=TestTotals(passed=9, failed=len(failures)))
    return CheckpointResult(**{"passed": not failures, "checks": [check], "failures": list(failures), **fields})


def report(status="passed", reason=None, exit_code=0, **fields):
    known = {"run_id": "run-1", "command": "execute", "name": "demo", "started_at": START, "finished_at": END}
    return Report(status=status, reason=reason, exit_code=exit_code, **known | fields)


def red(*failures, **fields):
    return report("failed", "check_failed", 1, checkpoints=[checkpoint(*failures or [failure()])], **fields)


def repaired(patch="patches/1.patch", plan=None, fix=None, log=None):
    attempt = RecoveryAttempt(attempt=1, agent="fixer", outcome="fixed", patch_path=patch, debug_plan_path=plan)
    recovery = RecoveryResult(fixed=True, attempts=[attempt], patch_path=fix)
    return report("recovered", checkpoints=[checkpoint(log=log, recovery=recovery)])


def with_text(text, copies=1):
    """A red report with `text` wherever foreign text can stand. Its files are a.log, a.toml and a.patch."""
    files = {"debug_plan_path": "a.toml", "patch_path": "a.patch", "log": "a.log"}
    attempt = RecoveryAttempt(attempt=1, agent=text, diagnosis=text, detail=text, violations=[text] * copies, **files)
    check = CheckResult(name=text, status="failed", command=text, output=text, error=text, log="a.log")
    result = CheckpointResult(
        name=text,
        phase=text,
        passed=False,
        checks=[check] * copies,
        failures=[failure(check=text, message=text, file=text, test=text)] * copies,
        recovery=RecoveryResult(fixed=False, attempts=[attempt] * copies, patch_path="a.patch"),
    )
    times = {"started_at": START, "finished_at": END}
    undo = RollbackStep(step_id=text, tool=text, operation=text, status="failed", success=False, error=text, **times)
    jump = Feedback(step_id=text, action="loop_back", to_step=text, loop=1, feedback=text, reasoning=text, at=START)
    notes = ("errors", "warnings", "unverified", "recommendations", "learned", "discarded_patches")
    return report(
        *("failed", "exhausted", 1),
        **dict.fromkeys(("name", "task", "command", "run_id", "commit"), text),
        **dict.fromkeys(notes, [text] * copies),
        steps=[step(text, "failed", "a.log", phase=text, output=text, error=text)] * copies,
        checkpoints=[result],
        rollback_steps=[undo] * copies,
        feedback_history=[jump] * copies,
    )


def files_with_text(folder, text):
    for name in ("a.log", "a.toml", "a.patch"):
        (folder / name).write_text(text)
    return folder
