"""Whatever the plan, the policy and the failures, a run ends within its bounds, and its reports agree."""

import random
from collections import Counter
from xml.etree import ElementTree

import pytest

from arios import Tool, ToolRegistry, ToolResult, execute_plan


class Dice(Tool):
    name = "dice"
    allowed_operations = ("roll",)

    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.calls = []

    def execute(self, operation, arguments):
        self.calls.append(arguments["id"])
        return ToolResult(success=self.chance.random() >= arguments["fails"], error="unlucky")

    def rollback(self, operation, arguments, result):
        self.calls.append(f"undo {arguments['id']}")
        return ToolResult(success=self.chance.random() < 0.8)


def random_plan(chance):
    steps = []
    for number in range(chance.randint(1, 6)):
        arguments = {"id": f"s{number}", "fails": chance.choice([0, 0, 0.3, 0.6, 1])}
        step = {"id": f"s{number}", "tool": "dice", "operation": "roll", "arguments": arguments}
        rules = [{"action": "stop"}, {"action": "retry"}, {"action": "retry", "use_llm_analysis": True}]
        rules += [{"action": "loop_back", "to_step": f"s{chance.randrange(number)}"}] * 3 if number else []
        step["on_failure"] = {**chance.choice(rules), "max_loops": chance.randint(0, 3)}
        steps.append(step | chance.choice([{}, {}, {"always": True}, {"retries": chance.randint(0, 2)}]))
    cut = chance.randint(0, len(steps))
    checks = [{"checks": [{"file": chance.choice([".", ".", ".", "absent"])}]} for _ in range(2)]
    return {
        "policy": {"max_retries_per_step": chance.randint(0, 2), "rollback_on_failure": chance.random() < 0.5},
        "budget": {"max_recoveries": chance.randint(0, 6)},
        "recovery": {"max_attempts": 0},
        "phases": [
            {"steps": part, "checkpoint": check} for part, check in zip((steps[:cut], steps[cut:]), checks, strict=True)
        ],
    }


@pytest.mark.parametrize("seed", range(40))
def test_every_run_ends_within_its_bounds(project, seed):
    plan, dice, again = random_plan(random.Random(seed)), Dice(seed), Dice(seed)
    report = execute_plan(project.path, plan, registry=ToolRegistry([dice]))
    steps = [step for phase in plan["phases"] for step in phase["steps"]]
    calls, loops = Counter(dice.calls), sum(report.loop_counts.values())

    assert loops == len(report.feedback_history) <= plan["budget"]["max_recoveries"]
    for step, result in zip(steps, report.steps, strict=True):
        retries = step.get("retries", plan["policy"]["max_retries_per_step"])
        assert report.loop_counts.get(step["id"], 0) <= step["on_failure"]["max_loops"]
        assert calls[step["id"]] == len(result.tries) <= (1 + retries) * (1 + loops)
        assert result.tries or not step.get("always")

    is_green = all(step.status == "passed" for step in report.steps) and all(c.passed for c in report.checkpoints)
    assert (report.exit_code, report.status, report.reason is None) == (
        (0, "passed", True) if is_green else (1, "failed", False)
    )
    assert project.report["exitCode"] == report.exit_code
    junit = ElementTree.parse(project.report_dir / "junit.xml")
    assert bool(junit.findall(".//failure") + junit.findall(".//error")) != is_green
    assert report.rollback_attempted == (plan["policy"]["rollback_on_failure"] and not is_green)

    execute_plan(project.path, plan, registry=ToolRegistry([again]))
    assert again.calls == dice.calls
