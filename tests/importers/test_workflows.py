import shlex

import pytest

from arios import execute_plan
from arios.importers.plans import load_plan, plan_from_data
from arios.loading.templates import render
from arios.runner.preparation import prepare_plan
from arios.schema.errors import InvalidInput
from tests.support import SAMPLES

WORKFLOW = """
id: ship
timeout_minutes: 2
guardrails: [pii]
agents:
  - {id: claude, role: Developer, prompt: Be careful, tools: [web]}
steps:
  - id: write-code
    agent: claude
    input: "{{task}}|{{diagnostics.console}}|{{step_outputs.absent}}|"
    expects: "STATUS: done"
    retry: 2
    timeout_seconds: 30
    execute: make test
  - id: review
    agent: claude
    input: "Review {{step_outputs.write-code}} and <a style={{ color: 1 }}>"
    expects: ROI analysis with risks
    requires_approval: true
    on_failure: {action: loop_back, to_step: write-code, max_loops: 3, feedback_template: "{{error}} of {{max_loops}}"}
  - {id: alert, agent: claude, condition: "{{step_outputs.review}} is bad", requires_approval: true}
"""


def test_a_workflow_maps_onto_steps_roles_and_warnings(project):
    plan = prepare_plan(project.write("ship.yaml", WORKFLOW), project.path).plan
    write, approval, review, alert = plan.iter_steps()
    assert (plan.name, plan.budget.max_time) == ("ship", 120)
    assert (write.expects, write.retries, write.timeout) == ("STATUS: done", 2, 30)
    assert "claude" not in plan.agents
    assert plan.agents[write.agent].model_dump(exclude_defaults=True) == {
        "prompt": "Your role: Developer\n\nBe careful"
    }
    assert render(write.input, {"task": "T", "vars": plan.vars}) == "T|||"
    assert plan.phases[0].checkpoint[0].checks[0].run == "make test"
    assert "review" in approval.approve
    assert (review.expects, review.on_failure.feedback_template) == (None, "{{error}} of 3")
    assert render(review.input, {"step_outputs": {"write-code": "X"}}) == (
        "Review X and <a style={{ color: 1 }}>\n\nAcceptance criterion: ROI analysis with risks"
    )
    assert plan.agents[alert.agent].read_only
    for key in ("guardrails", "tools", "diagnostics", "step_outputs.absent", "condition", "requires_approval"):
        assert any(f"`{key}`" in warning for warning in plan.warnings)


def test_previous_output_is_that_of_the_step_before(project):
    workflow = WORKFLOW.replace("{{step_outputs.write-code}}", "{{ previous_output }}")
    plan = load_plan(project.write("ship.yaml", workflow.replace("{{task}}", "{{previous_output}}")))
    write, _, review, _ = plan.iter_steps()
    prompts = [render(step.input, {"step_outputs": {"write-code": "X"}})[:8] for step in (write, review)]
    assert prompts == ["|||", "Review X"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("id: alert, agent: claude", "id: alert, agent: cluade", r"steps\[2\].agent: unknown agent `cluade`"),
        ("retry: 2", "retry: often", r"ship.yaml:12: steps\[0\].retry"),
        ("to_step: write-code", "to_step: alert", r"ship.yaml:20: steps\[1\].on_failure.to_step: .* would skip work"),
        ("id: alert", "id: review", r"ship.yaml:21: steps\[2\].id: duplicate step id"),
        ("tools: [web]}", "}\n  - {id: claude}", r"ship.yaml:7: agents\[1\].id: duplicate agent id"),
        ("loop_back, to_step: write-code", "escalate, escalate_to: boss", r"ship.yaml:20: .* unknown agent `boss`"),
    ],
)
def test_a_broken_workflow_is_refused(project, old, new, message):
    with pytest.raises(InvalidInput, match=message):
        prepare_plan(project.write("ship.yaml", WORKFLOW.replace(old, new)), project.path)


@pytest.mark.long
@pytest.mark.skipif(not SAMPLES.exists(), reason="needs the sample workflows")
def test_real_workflows_run_to_their_end(project):
    paths = list((SAMPLES / "workflows").iterdir())
    assert paths
    for path in paths:
        markers = {step.expects for step in prepare_plan(path, project.path).plan.iter_steps() if step.expects}
        report = execute_plan(project.path, path, agent_command=shlex.join(["printf", "%s\\n", "Done", *markers]))
        assert (report.exit_code, {step.status for step in report.steps}) == (0, {"passed"}), path


@pytest.mark.parametrize(("has_tests", "exit_code"), [(False, 0), (True, 1)])
def test_a_workflows_pytest_judges_only_a_project_that_has_python_tests(project, has_tests, exit_code):
    project.write(
        "flow.yaml", "agents: [{id: dev}]\nsteps: [{id: a, agent: dev, input: x, execute: python -m pytest -v}]"
    )
    project.write("tests/test_a.py" if has_tests else "a.js", "def test_a(): assert False")
    report = execute_plan(project.path, "flow.yaml", agent_command="true", max_attempts=0)
    assert (report.exit_code, report.verified, bool(report.unverified)) == (exit_code, False, not has_tests)


def test_a_step_list_loads_under_our_names():
    step = {
        "step_id": 1,
        "tool": "system",
        "operation": "get_info",
        "arguments": None,
        "rationale": "Why",
        "risk": "low",
    }
    plan = plan_from_data({"plan_id": "p1", "objective": "Look", "steps": [step, step | {"step_id": 2}]}, "p.json")
    assert (plan.name, plan.task) == ("p1", "Look")
    assert [(step.id, step.description, step.source) for step in plan.iter_steps()] == [
        (n, "Why", "p.json") for n in "12"
    ]
    assert plan.warnings == ["p.json: steps[0].risk: `risk` is not honoured"]
