"""The debugger as arios starts it, and what it does when a proposal has failed."""

import json
import os
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arios.debugger.spelling import near_matches
from tests.debugger.bench import PY, Bench, lay_out

RUFF = Path(sys.executable).with_name("ruff")
GREET = {"vendor/greet/package.json": '{"name": "greet", "version": "1.0.0"}', "vendor/greet/index.js": ""}
CASES = {
    "declared fix": (
        {"checks": [{"run": "test -f made", "fix": 'touch "$NAME"', "cwd": "sub", "env": {"NAME": "made"}}]},
        {"sub/keep": ""},
    ),
    "execute bit": (
        {"start_command": "./serve.sh", "test_command": "./test.sh"},
        {"serve.sh": "#!/bin/sh\n", "test.sh": "#!/bin/sh\n"},
    ),
    "moved file": (
        {"test_command": "node test/a.js"},
        {"test/a.js": "require('../src/a');\n", "src/deep/a.js": "require('./b');\n", "lib/b.js": "exports.b = 1;\n"},
    ),
    "misspelling": (
        {"test_command": f"{PY} -m unittest -q test_a"},
        {
            "a.py": "def double(number):\n    return nubmer * 2\n",
            "test_a.py": "import a, unittest\nclass T(unittest.TestCase):\n  def test(self): assert a.double(1)\n",
        },
    ),
    "dependencies": (
        {"test_command": "node -e 'require(\"greet\")'"},
        {"package.json": '{"dependencies": {"greet": "file:vendor/greet"}}', ".gitignore": "node_modules\n", **GREET},
    ),
    "formatter": ({"lint_command": f"{RUFF} format --check ."}, {"a.py": "x  = 1\n", "tests/test_a.py": "assert  1\n"}),
}


@pytest.mark.parametrize("rule", CASES)
def test_recover_mends_it_in_one_attempt_with_no_agent_named(project, rule):
    if rule == "formatter" and not RUFF.exists():
        pytest.skip("needs ruff")
    checkpoint, files = CASES[rule]
    lay_out(project, files | {"checkpoints/default.json": json.dumps(checkpoint)})
    project.commit()
    ran = project.arios("recover", "--json")
    attempts = ran.json["checkpoints"][0]["recovery"]["attempts"]
    assert [(each["agent"], each["outcome"]) for each in attempts] == [("builtin", "fixed")], attempts


def test_a_fix_gets_the_variables_of_the_env_file_and_no_plan_holds_them(project):
    check = {"run": 'test "$(cat made)" = "$TOKEN-own"', "fix": 'echo "$TOKEN-$NAME" > made', "env": {"NAME": "own"}}
    project.checkpoint(checks=[check], env_file="test.env")
    lay_out(project, {".gitignore": "test.env\nmade\n", "test.env": "TOKEN=k9f3a8d7c6b5e4\nNAME=from-file\n"})
    project.commit()
    ran = project.arios("recover", "--json")
    assert ran.json["checkpoints"][0]["passed"]
    stored = [file for file in project.report_dir.rglob("*") if file.is_file()]
    assert any(file.suffix == ".toml" for file in stored)
    assert not any(b"k9f3a8d7c6b5e4" in file.read_bytes() for file in stored)


def test_a_program_is_looked_for_on_the_path_that_the_env_file_sets(project):
    lay_out(project, {"tools/job": "#!/bin/sh\n", "test.env": f"PATH={project.path}/tools:/usr/bin:/bin\n"})
    project.checkpoint(test_command="job", env_file="test.env")
    project.commit()
    assert project.arios("recover", "--json").json["checkpoints"][0]["passed"]


def test_node_s_own_names_come_from_the_node_that_the_checks_run(project):
    node = f'#!/bin/sh\necho "$1" >> "{project.path}/.git/calls"\nPATH="{os.environ["PATH"]}" exec node "$@"\n'
    lay_out(project, {"tools/node": node, "a.js": "consoel.log(1);\n"})
    (project.path / "tools/node").chmod(0o755)
    project.checkpoint(test_command="node a.js", env={"PATH": f"{project.path}/tools:/usr/bin:/bin"})
    project.commit()
    assert project.arios("recover", "--json").json["checkpoints"][0]["passed"]
    assert "--no-warnings" in project.read(".git/calls")


def test_it_gives_up_at_once_and_names_an_installed_agent_without_running_it(project):
    lay_out(
        project,
        {
            "main.py": "assert 1 + 1 == 3, 'bad sum'\n",
            "checkpoints/api.json": json.dumps({"test_command": f"{PY} main.py"}),
        },
    )
    project.write("node_modules/.bin/claude", '#!/bin/sh\ntouch "$OUTSIDE/ran"\n', mode=0o755)
    report = project.arios("recover", "api", "--json").json
    (attempt,) = report["checkpoints"][0]["recovery"]["attempts"]
    assert report["reason"] == "gave_up"
    assert attempt["detail"] == "No built-in rule applies."
    assert report["nextStep"]["command"] == f"arios resume {report['runId']} --agent claude"
    assert not (project.outside / "ran").exists()


def test_a_fix_that_failed_is_not_proposed_again(project):
    checkpoint = {"checks": [{"run": "false", "fix": 'echo ran >>"$OUTSIDE/runs"'}]}
    project.write("checkpoints/default.json", json.dumps(checkpoint))
    assert project.arios("recover", "--json").json["reason"] == "gave_up"
    assert (project.outside / "runs").read_text() == "ran\n"


def test_after_a_harmful_proposal_its_parts_are_tried_and_after_a_futile_one_they_are_not(project):
    bench = Bench(project, checks=[{"run": "false", "fix": "one"}, {"run": "exit 2", "fix": "two"}])
    bench.record(bench.ask(), "plan_failed")
    assert [step.run for step in bench.ask().steps] == ["one"]
    bench.attempts[0] = bench.attempts[0].model_copy(update={"outcome": "no_progress"})
    assert bench.ask().give_up


def test_it_builds_on_a_proposal_that_only_uncovered_the_next_fault(project):
    project.write("main.py", "from os import getpidd\nfrom json import dumpps\n")
    bench = Bench(project, f"{PY} main.py")
    bench.record(
        bench.ask(), detail="a new failure appeared: main.py:2 ImportError: cannot import name 'dumpps' from 'json'"
    )
    bench.fix()


def test_a_protected_source_is_never_edited(project):
    project.write("api/main.py", "number = 1\nprint(nubmer)\n")
    assert not Bench(project, f"{PY} api/main.py", protected=["api/**"]).ask().steps


def test_it_needs_no_repository_and_passes_over_files_that_it_cannot_read(project):
    (project.path / ".git").rename(project.outside / "git")
    files = {
        "bad.py": b"\xff\xfe def (",
        "bad.js": "(" * 5000,
        "package.json": "[",
        "deep.py": "x = " + "1+" * 5000 + "1",
    }
    lay_out(project, files | {"main.py": b"# coding: latin-1\nnumber = 1\nprint(nubmer)  # caf\xe9\n"})
    Bench(project, f"{PY} main.py").fix()
    assert (project.path / "main.py").read_bytes().endswith(b"print(number)  # caf\xe9\n")


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.text("qxzjk", min_size=4, max_size=12), st.data())
def test_any_one_typo_is_near(name, data):
    at = data.draw(st.integers(0, len(name) - 2))
    head, one, two, tail = name[:at], name[at], name[at + 1], name[at + 2 :]
    for typo in {head + middle + tail for middle in (two, two + one, one + "v" + two, "v" + two)} - {name}:
        assert near_matches(typo, [name, "unrelated"]) == [name]


def test_suspicions_are_tried_one_at_a_time_and_together_on_the_last_attempt(project):
    source = "const cart = { amount: 1, weight: 2 };\nprocess.exit(cart.amuont + cart.wieght === 3 ? 0 : 1);\n"
    project.write("main.js", source)
    bench = Bench(project, "node main.js")
    for _ in range(2):
        bench.record(reply := bench.ask())
        assert len(reply.steps) == 1
    bench.fix()
