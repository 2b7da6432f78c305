import subprocess
import sys

import pytest

from arios.importers.plans import check_plan, load_plan, plan_from_data, plan_from_document
from arios.loading.command_warnings import command_warnings
from arios.loading.documents import Document
from arios.loading.references import check_agents, reference_problems
from arios.runner.preparation import prepare_plan
from arios.schema.config import RunOptions, Settings
from arios.schema.errors import InvalidInput
from arios.schema.plan import Plan


def problems(call, *arguments):
    with pytest.raises(InvalidInput) as caught:
        call(*arguments)
    return caught.value.messages


@pytest.mark.parametrize(
    ("name", "text", "place"),
    [
        ("a.toml", '[[steps]]\nrun = """\n[x]\n"""\n[[steps]]\nrun = "b"\ntimout = 1', "a.toml:7: steps[1].timout"),
        (
            "a.toml",
            '[[phases]]\n[[phases.steps]]\nrun = "a"\n[[phases]]\n[[phases.steps]]\nrun = "b"\ntimout = 1',
            "a.toml:7: phases[1].steps[0].timout",
        ),
        ("a.yaml", "steps:\n- run: a\n- run: b\n  timout: 1", "a.yaml:4: steps[1].timout"),
        ("a.json", '{"steps": [ // two\n{"run": "a"},\n{"run": "b",\n"timout": 1}]}', "a.json:4: steps[1].timout"),
    ],
)
def test_an_unknown_key_is_placed_as_written_and_names_the_nearest(project, name, text, place):
    project.write(name, text)
    assert problems(load_plan, name, project.path) == [f"{place}: unknown key `timout`; did you mean `timeout`?"]


FAULTY_PLAN = """\
agent = "cluade"
checkpoint = "wbe"

[[steps]]
id = "write"
agent = "default"
input = "{{ tsak }}"
timout = 5

[[steps]]
id = "write"
tool = "shel"
operation = "x"

[[steps]]
command = "make"
on_failure = { action = "loop_back", to_step = "wirte" }

[[steps]]
agent = "default"
retries = "twice"
input = "{{ step_outputs.nothing }} {{ step_outputs.write }}"

[budget]
max_tim = 4
"""


def test_problems_of_every_kind_come_together_in_line_order(project):
    project.write("p.toml", FAULTY_PLAN)
    found = problems(prepare_plan, "p.toml", project.path)
    expected = [
        (1, "unknown agent `cluade`"),
        (2, "unknown checkpoint `wbe`"),
        (7, "unknown template name `tsak`"),
        (8, "unknown key `timout`"),
        (11, "duplicate step id"),
        (12, "unknown tool `shel`"),
        (16, "unknown key `command`"),
        (17, "unknown step `wirte`"),
        (21, "expected a whole number"),
        (22, "`step_outputs.nothing` names no step"),
        (25, "unknown key `max_tim`"),
    ]
    for message, (line, words) in zip(found, expected, strict=True):
        assert message.startswith(f"p.toml:{line}: ") and words in message


@pytest.mark.parametrize(
    "text",
    [
        'stepz = [{run = "a"}]',
        'steps = "a"',
        'checkpoint = {test_comand = "a"}',
        'steps = [{agent = "default", inptu = "a"}]',
        'steps = [{tool = "filesystem", operation = "read_file", argumnts = {path = "a"}}]',
        'agent = "claude"\nagents.dev = 1\nsteps = [{agent = "dev", input = "a"}]',
        'vars.x = [1]\nsteps = [{agent = "default", input = "{{ x }}"}]',
        'phases = [1, {steps = [{run = "a"}]}]',
    ],
)
def test_one_fault_is_one_problem(project, text):
    project.write("p.toml", text)
    assert len(problems(prepare_plan, "p.toml", project.path)) == 1


def test_a_bad_agent_from_a_flag_is_not_blamed_on_the_plan(project):
    project.write("p.toml", 'agent = "claude"\nsteps = [{run = "a"}]')
    (message,) = problems(prepare_plan, "p.toml", project.path, {}, RunOptions(agent=["nobody"]))
    assert message.startswith("agent: unknown agent `nobody`")


def test_all_problems_come_at_once_up_to_a_bound():
    data = {
        "agents": {"env": {"modle": "x"}},
        "steps": [{"command": "a"}, {"run": "a", "retries": "x", "on_failure": {"action": "retri"}}],
        "checkpoint": {"testComand": "a", "lint_command": "a", "lintCommand": "b"},
    }
    found = "\n".join(problems(plan_from_data, data, "p"))
    for expected in (
        "agents.env.modle: unknown key `modle`; did you mean `model`?",
        "steps[0].command: unknown key `command`; did you mean `run`?",
        'steps[1].retries: found "x", but expected a whole number',
        "did you mean `retry`?",
        "checkpoint.testComand: unknown key `testComand`; did you mean `testCommand`?",
        "duplicate key: `lint_command` and `lintCommand`",
    ):
        assert expected in found
    assert len(problems(plan_from_data, {"steps": [1] * 20_000}, "p")) == 21


def jump(target):
    return {"id": "b", "run": "x", "onFailure": {"action": "loop_back", "toStep": target}}


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({}, "the plan is empty"),
        ([], "expected a table"),
        ({"steps": [{"run": "x"}, {"id": "step-1", "run": "x"}]}, "steps[1].id: duplicate step id `step-1`"),
        ({"phases": [{"id": "a", "checkpoint": "x"}] * 2}, "phases[1].id: duplicate phase id"),
        ({"steps": [{"id": "../a", "run": "x"}]}, "can't name a file"),
        ({"steps": [{"id": "é" * 101, "run": "x"}]}, "can't name a file"),
        (
            {"steps": [{"id": "build", "run": "x"}, jump("biuld")]},
            "onFailure.toStep: unknown step `biuld`; did you mean",
        ),
        ({"steps": [jump("c"), {"id": "c", "run": "x"}]}, "would skip work"),
        ({"steps": [jump("b")]}, 'use action = "retry"'),
        ({"checkpoint": {"setup_command": "x"}}, "checkpoint: the checkpoint has nothing to check"),
        ({"steps": [{"run": "x"}], "test_command": "x"}, "move it under `checkpoint`"),
    ],
)
def test_an_inconsistent_plan_is_refused(data, message):
    assert message in problems(plan_from_data, data, "p")[0]


def test_a_steps_source_has_one_spelling(project):
    path = project.write("plans/ship.toml", '[[steps]]\nrun = "a"\nsource = "elsewhere"')
    for spelling in (path, "plans/ship.toml", "./plans/../plans/ship.toml"):
        plan = load_plan(spelling, project.path)
        assert (plan.name, plan.phases[0].steps[0].source) == ("ship", "plans/ship.toml")


def test_checking_a_plan_built_in_python_warns_once():
    plan = check_plan(check_plan(Plan.model_validate({"steps": [{"run": "echo {{task}}"}]})))
    assert len(plan.warnings) == 1
    assert "$ARIOS_TASK" in plan.warnings[0]


def test_a_plain_plan_imports_neither_yaml_nor_jinja(project):
    path = project.write("a.toml", '[[steps]]\nrun = "a"')
    imports = "import sys, arios.importers.plans as p, arios.loading.references"
    code = f"{imports}; p.load_plan(sys.argv[1]); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code, path], capture_output=True, text=True, check=True).stdout
    assert not {"yaml", "jinja2"} & set(modules.split())


@pytest.mark.parametrize(
    "script",
    [
        "false && true\ntrue",
        "false && true; true",
        "! true\ntrue",
        "export A=$(false)",
        "for a in 1; do\n false && true\ndone\ntrue",
    ],
)
def test_a_failure_that_bash_would_miss_is_warned_of(script):
    assert subprocess.run(["bash", "-e", "-o", "pipefail", "-c", script]).returncode == 0
    assert len(list(command_warnings(script))) == 1


@pytest.mark.parametrize(
    "script",
    [
        "a && b\n# done\n",
        "a &&\n  b",
        "a && b || exit 1\nc",
        "(a && b)\nc",
        "if a && b; then\n c\nfi\nd",
        "[ -f x ] && exit 1\nc",
        "echo 'a && b'\nc",
        "cat <<EOF\na && b\nEOF\nc",
        "docker inspect -f '{{.State}}' x",
    ],
)
def test_a_sound_script_is_not_warned_of(script):
    assert list(command_warnings(script)) == []


def check(data, variables=()):
    def references(plan):
        return reference_problems(plan, plan, {"shell": ["execute_command"]}.get, lambda: ["shell"], variables)

    plan_from_document(Document.of(data, "p"), checks=[references])


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ({"agent": "cluade", "input": ""}, "unknown agent `cluade`; did you mean `claude`?"),
        ({"run": "a", "on_failure": {"action": "escalate", "escalate_to": "boss"}}, "unknown agent `boss`"),
        ({"tool": "shel", "operation": "x"}, "unknown tool `shel`; did you mean `shell`?"),
        ({"tool": "shell", "operation": "execute"}, "did you mean `execute_command`?"),
        ({"agent": "default", "input": "{{ tsak }}"}, "did you mean `task`?"),
        ({"agent": "default", "input": "{{ step_outputs.no-such }}"}, "`step_outputs.no-such` names no step"),
        ({"agent": "default", "input": "{{ vars.region }}"}, "pass --var region=VALUE"),
        ({"agent": "default", "input": "{% if %}"}, "can't be read"),
        ({"run": "a", "on_failure": {"feedback_template": "{{ other_feedback }}"}}, "unknown template name"),
    ],
)
def test_an_unknown_name_is_refused(step, message):
    assert message in problems(check, {"steps": [step]})[0]


def test_known_names_pass_and_a_prompt_is_checked_too():
    text = "{{task}} {{region}} {{vars.size}} {{step_outputs.run-tests}} {{run-tests_feedback}} {{run_tests_failed_at}}"
    data = {"vars": {"size": 1}, "steps": [{"id": "run-tests", "agent": "dev", "input": text}]}
    check(data | {"agents": {"dev": {"prompt": text}}}, ["region"])
    assert "agents.dev.prompt" in problems(check, data | {"agents": {"dev": {"prompt": "{{x}}"}}}, ["region"])[0]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"agent": "nobody"}, "agent: unknown agent"),
        ({"agent": ""}, "agent: is empty"),
        ({"recovery": {"agent": ["claude", ""]}}, "recovery.agent: is empty"),
        ({"recovery": {"agent": ["builtin", "nobody"]}}, "recovery.agent: unknown agent"),
        ({"agents": {"a": {"use": "b"}, "b": {"use": "a"}}}, "a -> b -> a"),
        ({"agent": "role", "agents": {"role": {"prompt": "x"}}}, "role -> role"),
    ],
)
def test_agents_must_lead_to_a_program(settings, message):
    check_agents(Settings.model_validate({"agent": "claude", "agents": {"claude": {"use": "claude"}, "role": {}}}))
    assert message in problems(check_agents, Settings.model_validate(settings))[0]
