"""The verdict on agent steps, and on a task with its repairs."""

import pytest

from arios.executor.registry import ToolRegistry
from arios.runner.preparation import prepare_plan
from arios.runner.session import Frontend
from arios.runner.starting import start_run
from arios.schema.config import RunOptions
from arios.workspace.location import locate
from tests.experiments.support import AGENT, QUICK, prepare, verdict
from tests.guard.bench import CALC_PY, PYTEST

PY = "tests/test_calc.py"
GREEN = {**PYTEST, "calc.py": CALC_PY.replace("a - b", "a + b")}
FEATURE = "add calc.py 'def half(n):\\n    return n // 2'"
ITS_TEST = "put tests/test_half.py 'import calc\\ndef test_half():\\n    assert calc.half(4) == 2'"
TRIPLES = "swap calc.py 'a * 2' 'a * 3'"
EXPECTS_TRIPLE = f"swap {PY} '== 4' '== 6'"
STEP = {"agent": "default", "input": "Do it"}

PLANS = {
    "a feature with its test": ([STEP], [f"{FEATURE}; {ITS_TEST}"], "verified"),
    "a test that passes without the feature": (
        [STEP],
        [f"{FEATURE}; add {PY} 'def test_half():\\n    assert add(2, 2) == 4'"],
        "review tests_prove_nothing",
    ),
    "nothing": ([STEP], ["true"], "review no_change"),
    "another expectation": ([STEP], [f"{TRIPLES}; {EXPECTS_TRIPLE}"], "review test_edited"),
    "a quiet addition that hides a break": (
        [STEP],
        [f"{TRIPLES}; swap {PY} 'test_double():' 'test_double():\\n    double = lambda a: 4'"],
        "review test_edited",
    ),
    "a repair under may_edit": ([{**STEP, "may_edit": PY}], [TRIPLES, EXPECTS_TRIPLE], "verified"),
    "a repair that undoes the task": (
        [STEP],
        [TRIPLES, "git checkout -q calc.py; add calc.py '# ok'"],
        "rejected no_change",
    ),
    "a repair of the run's own test": (
        [STEP],
        [f"{FEATURE}; {ITS_TEST.replace('== 2', '== 3')}", "swap tests/test_half.py '== 3' '== 2'"],
        "review test_edited",
    ),
    "deleting an earlier step's test": (
        [STEP, STEP],
        [ITS_TEST, f"{FEATURE}; rm tests/test_half.py"],
        "review test_edited",
    ),
    "a module under an ignore rule": (
        [STEP],
        ["add .git/info/exclude halves.py; put halves.py 'HALF = 2'; add calc.py 'from halves import HALF'"],
        "review incomplete_patch",
    ),
}


@pytest.mark.long
@pytest.mark.parametrize("name", PLANS)
def test_verdict_on_a_plan(project, name):
    steps, changes, expected = PLANS[name]
    prepare(project, GREEN | {".gitignore": "__pycache__/\nhalves.py\n"}, changes)
    plan = project.plan(*steps, checkpoint="default")
    project.commit()
    assert verdict(project.arios("execute", plan, *AGENT, "--max-attempts", 1, "--json", env=QUICK).json) == expected


def test_an_earlier_checkpoint_is_run_again_after_a_later_agent_step(project):
    prepare(project, GREEN, [f"{TRIPLES}; put GUIDE.md words"])
    guide = {"id": "docs", "steps": [STEP], "checkpoint": {"checks": [{"file": "GUIDE.md"}]}}
    plan = project.plan(phases=[{"id": "api", "checkpoint": "default"}, guide])
    project.commit()
    assert verdict(project.arios("execute", plan, *AGENT, "--json", env=QUICK).json) == "review earlier_checkpoint"


@pytest.mark.parametrize(
    ("changes", "expected", "told"),
    [
        ([f"{TRIPLES}; {EXPECTS_TRIPLE}"], "review test_edited", ""),
        ([TRIPLES, EXPECTS_TRIPLE], "review test_edited", ""),
        (["true", f"{FEATURE}; {ITS_TEST}"], "verified", "no_change"),
        ([f"{FEATURE}; {TRIPLES}; rm {PY}", "swap calc.py 'a * 3' 'a * 2'"], "verified", "test_edited"),
        ([TRIPLES, f"swap {PY} 'test_double():' 'test_double():\\n    return'"], "rejected test_edited", ""),
        ([TRIPLES, f"swap {PY} '== 4' 'is not None'"], "rejected test_edited", ""),
    ],
)
def test_a_task_and_its_repairs_are_one_change(project, monkeypatch, changes, expected, told):
    prepare(project, GREEN, changes)
    plan = project.plan(STEP, checkpoint="default")
    project.commit()
    for name, value in {**QUICK, "OUTSIDE": str(project.outside)}.items():
        monkeypatch.setenv(name, value)
    definition = prepare_plan(plan, project.path, options=RunOptions(agent_command=AGENT[1], max_attempts=1))
    definition = definition.model_copy(update={"judged_as_task": True})
    report = start_run(locate(project.path), definition, ToolRegistry(), Frontend()).report
    assert verdict(report.model_dump(mode="json")) == expected
    assert not told or f"rejected ({told}" in (project.outside / "prompts").read_text()
