import pytest

import arios
from arios import CheckpointConfig, RecoveryConfig


def test_verify_recover_and_explain(project):
    project.write("value", "bad")
    failure = arios.verify_checkpoint(project.path, CheckpointConfig(test_command="grep -qx good value"))
    assert (failure.passed, failure.app_runs, failure.tests_pass) == (False, True, False)

    agent = project.agent(
        "Path('value').write_text('good' if request['attempt'] == 2 else 'no'); reply(diagnosis='typo')"
    )
    result = arios.attempt_recovery(project.path, failure, RecoveryConfig(max_attempts=2, agent_command=agent))
    assert (result.fixed, [attempt.result for attempt in result.attempts]) == (True, ["failed", "fixed"])
    assert "Diagnosis: typo" in arios.generate_diagnostic(result.attempts)


def test_a_dry_recovery_finds_the_fix_and_leaves_the_tree_as_it_was(project):
    project.write("value", "bad\n")
    config = RecoveryConfig(
        checkpoint_config={"test_command": "grep good value", "experiments": False},
        agent_command="echo good > value",
        dry_run=True,
    )
    result = arios.attempt_recovery(project.path, {"passed": False}, config)
    assert (result.fixed, project.read("value")) == (True, "bad\n")
    assert "+good" in (project.report_dir / result.patch_path).read_text()


def test_execute_plan_returns_red_and_raises_for_bad_input(project):
    report = arios.execute_plan(
        project.path, project.plan('test "$ARIOS_VAR_A" = b'), variables={"a": "b"}, require_verified=True
    )
    assert (report.exit_code, report.reason, report.steps[0].status) == (1, "unverified", "passed")
    assert arios.execute_plan(project.path, arios.load_plan(project.path / "plan.json")).reason == "step_failed"
    with pytest.raises(arios.InvalidInput, match="max_attempts"):
        arios.execute_plan(project.path, "plan.json", max_atempts=1)
    assert arios.execute_plan(project.path, "plan.json", {"task": "T", "vars": {"a": "b"}}).success
    for arguments in [({"steps": []}, project.path), (project.path, "plan.json", "a task")]:
        with pytest.raises(arios.InvalidInput):
            arios.execute_plan(*arguments)
