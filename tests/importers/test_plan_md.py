import contextlib
import csv
import random
from collections import Counter

import pytest

from arios.importers.plans import load_plan
from arios.loading.templates import render
from arios.schema.errors import InvalidInput
from arios.schema.patterns import compile_pattern
from tests.support import SAMPLES


def task(name="Do it", verify="test -f a", kind="auto", more=""):
    return f'<task type="{kind}">\n  <name>{name}</name>\n  {more}\n  <verify>{verify}</verify>\n</task>\n'


def write(project, name, header="", body=None):
    project.write(
        name, f"---\n{header or 'phase: 1'}\n---\n<objective>Ship search</objective>\n{body or task()}".encode()
    )


def load(project, header="", body=None):
    write(project, "01-01-PLAN.md", header, body)
    return load_plan("01-01-PLAN.md", project.path)


def test_a_task_is_an_agent_step_with_its_own_checks(project):
    more = "<files>app/[id]/a.test.ts (new), `Makefile`</files>\n<action>Use style={{ a }} && {% b %} <T></action>"
    plan = load(project, "wave: 2", task("One", more=more) + task("Two", "Looks right"))
    first, second, wave = plan.phases
    prompt = render(first.steps[0].input, {"task": "Be brief"})
    assert all(text in prompt for text in ("style={{ a }} && {% b %} <T>", "Ship search", "test -f a", "Be brief"))
    assert "Looks right" not in prompt
    assert (first.steps[0].agent, first.steps[0].may_edit) == ("default", [r"app/\[id\]/a.test.ts", "/Makefile"])
    assert [check.run for check in first.checkpoint[0].checks] == ["test -f a"]
    assert (second.checkpoint, second.unverified) == ([], ["01-01-task-2: Looks right (not a command)"])
    assert (wave.steps, wave.checkpoint) == ([], ["default"])
    assert [(part.wave, part.wave_phase, part.summary) for part in plan.parts] == [(2, "wave-2", None)]


def test_checkpoint_tasks_are_approvals_and_a_decision_reaches_later_tasks(project):
    kinds = ["checkpoint:human-verify", "checkpoint:decision", "checkpoint:human-action", "auto"]
    body = "".join(task(kind=kind, more="<how-to-verify>Open <b></how-to-verify>") for kind in kinds)
    *approvals, work = load(project, body=body).iter_steps()
    assert [(step.deferrable, step.asks_for_text) for step in approvals] == [
        (True, False),
        (False, True),
        (False, False),
    ]
    assert "How to verify: Open <b>" in approvals[0].approve
    assert "Postgres" in render(work.input, {"step_outputs": {approvals[1].id: "Postgres"}})


@pytest.mark.parametrize(
    ("body", "names"),
    [
        ("```\n" + task("A") + task("B"), ["A", "B"]),
        (task("A", more=f"<action>\n```xml\n{task('Sample', 'false')}```\n</action>") + task("B"), ["A", "B"]),
        (task("A", more="<action>Parse `<task>` and run <task> with <name></action>") + task("B"), ["A", "B"]),
        (task("A", more='<action>\n<task type="auto">\n</action>') + task("B"), ["A", "B"]),
        (task("A").replace("</task>", "") + task("B"), ["A", "B"]),
        (f"- {task('A')}## Second {task('B')}", ["A", "B"]),
        (f"<!--\n{task('Dropped')}-->\n{task('A')}", ["A"]),
        (f"```xml\n{task('Sample')}```\n<tasks>\n{task('A')}</tasks>", ["A"]),
        (f"<tasks>{task('A')}{task('Add <name> flag')}</tasks>".replace("\n", ""), ["A", "Add <name> flag"]),
    ],
)
def test_only_real_tasks_count(project, body, names):
    plan = load(project, body=body)
    assert [step.description for step in plan.iter_steps()] == names
    assert {check.run for phase in plan.phases[:-1] for check in phase.checkpoint[0].checks} == {"test -f a"}


def test_a_plan_without_tasks_is_one_step(project):
    plan = load(project, body="### Task 1\nWrite it\n### Task 2\n<verification>\n- `npm test` passes\n</verification>")
    (step,) = plan.iter_steps()
    assert "### Task 2" in step.input
    assert plan.phases[0].checkpoint[0].checks[0].run == "npm test"


MUST_HAVES = r"""
user_setup: [{service: mail}]
must_haves:
  truths: [Search is fast]
  artifacts:
    - path: src/(shop)/[id].ts
      contains: "persist(", "[id]"
      exports: [load]
      min_lines: 010
    - {path: db.sql, contains: CREATE TABLE.*items}
    - path: migrations/*.sql
  key_links:
    - from: "[id].ts"
      pattern: "db\.find\|db\.get"
    - {from: the training script, to: model, pattern: fit}
"""


def test_must_haves_become_file_checks_though_they_are_not_yaml(project):
    plan = load(project, MUST_HAVES)
    page, table, link = plan.phases[1].checkpoint[0].checks
    assert (page.file, page.contains, page.min_lines) == ("src/(shop)/[id].ts", ["persist(", "[id]", "load"], 10)
    assert compile_pattern(table.matches).search("CREATE TABLE IF NOT EXISTS items")
    assert link.file == page.file
    assert [bool(compile_pattern(link.matches).search(text)) for text in ("db.get()", "db.put()")] == [True, False]
    assert [claim.split()[1] for claim in plan.phases[1].unverified] == ["migrations/*.sql", "the", "Search"]
    assert ["`user_setup`" in warning for warning in plan.warnings] == [True]


def test_unreadable_must_haves_are_listed_as_unverified(project):
    plan = load(project, "wave: 3\nmust_haves:\n    artifacts:\n  - path: a.txt")
    assert (plan.parts[0].wave, len(plan.warnings)) == (3, 1)
    assert "a.txt" in plan.phases[1].unverified[0]


def test_a_folder_runs_by_dependencies_then_wave(project):
    write(project, "05-x/05-01-PLAN.md", "wave: 1\ndepends_on: [2]")
    write(project, "05-x/05-02-backend-PLAN.md", "wave: 1\ndepends_on: [04-01]")
    write(project, "05-x/05-03-PLAN.md", "depends_on: ['05-01-PLAN.md']")
    write(project, "05-x/05-10-PLAN.md", "wave: 0")
    for other in ("05-PLAN-CHECK.md", "05-01-SUMMARY.md", "TRADING_PLAN.md", "old/05-09-PLAN.md"):
        write(project, f"05-x/{other}")
    plan = load_plan("05-x", project.path)
    assert [(part.id, part.wave) for part in plan.parts] == [
        ("05-10", 0),
        ("05-02-backend", 1),
        ("05-01", 1),
        ("05-03", 2),
    ]
    assert [phase.id for phase in plan.phases if not phase.steps] == ["wave-0", "wave-1", "wave-2"]
    assert plan.parts[2].summary == "05-x/05-01-SUMMARY.md"
    assert ["`04-01`" in warning for warning in plan.warnings] == [True]


def test_a_folder_of_phases_runs_them_in_numeric_order(project):
    for phase in ("10-c", "2.1-b", "2-a"):
        write(project, f".planning/phases/{phase}/01-PLAN.md")
    assert [part.id for part in load_plan(".planning", project.path).parts] == ["2-a-01", "2.1-b-01", "10-c-01"]


def test_warnings_and_errors_name_their_lines(project):
    header = "\n---\nwave: soon\nuserSetup:\n  - a key\ndepends_on: [7]\ntags: [a\n  : ]]\n"
    body = f"---\n\n{task()}\n<task type='auto'>\n<name>Open</name>\n"
    text = header + body
    warnings = load_plan(project.write("PLAN.md", text), project.path).warnings
    lines = [text.split("\n")[int(warning.split(":")[1]) - 1] for warning in warnings]
    assert lines == ["tags: [a", "userSetup:", "wave: soon", "<task type='auto'>", "depends_on: [7]"]
    for addition in ("wave: 2\n", f"deep: {'[' * 200}\n"):
        with pytest.raises(InvalidInput, match=r"PLAN\.md:9: "):
            load_plan(project.write("PLAN.md", header + addition + body), project.path)


def test_a_cycle_is_named(project):
    for plan, need in ("12", "23", "31"):
        write(project, f"p/01-0{plan}-PLAN.md", f"depends_on: [01-0{need}]")
    with pytest.raises(InvalidInput, match=r"01-01-PLAN.md:2: .* 01-01 -> 01-02 -> 01-03 -> 01-01"):
        load_plan("p", project.path)


@pytest.mark.parametrize(
    "red",
    [
        task("RED: tests for search", "npm test"),
        task("Write failing tests", "npm test"),
        task("Add tests", "npm test", more="<done>The tests fail because search is missing</done>"),
        task("Task 1: Red: cover search", "npm test"),
        task("Failing tests for search", "npm test"),
        task("Add tests", "npm test", more="<done>Tests are red</done>"),
        task("Add tests", "npm test", more="<files>a.test.js</files>\n<action>Write them. They must FAIL.</action>"),
    ],
)
def test_default_waits_for_the_next_wave_while_tests_are_meant_to_be_red(project, red):
    write(project, "p/01-PLAN.md", "wave: 1", red)
    write(project, "p/02-PLAN.md", "wave: 2", task("Fix the failing tests", "npm test"))
    plan = load_plan("p", project.path)
    assert [bool(phase.checkpoint) for phase in plan.phases] == [False, True, True]
    assert [part.wave_phase for part in plan.parts] == ["wave-2", "wave-2"]
    assert "`default`" in load(project, body=red).phases[-1].unverified[-1]
    assert load(project, body=red + task("GREEN: implement it")).phases[-1].checkpoint == ["default"]


@pytest.mark.parametrize(
    ("name", "done"),
    [
        ("Add RED status badge", "It shows"),
        ("Add failing-job alert", "It alerts"),
        ("Add a gate", "CI blocks the merge if tests fail."),
        ("Fail over", "Null is returned and all providers fail fast"),
        ("TDD: parser (RED → GREEN)", "It parses"),
    ],
)
def test_a_task_that_only_mentions_failure_keeps_its_checks(project, name, done):
    plan = load(project, body=task(name, "npm test", more=f"<done>{done}</done>"))
    assert [bool(phase.checkpoint) for phase in plan.phases] == [True, True]


@pytest.mark.long
def test_a_mangled_plan_loads_or_is_refused(project):
    generator = random.Random(3)
    clean = f"---{MUST_HAVES}---\n" + task(verify="<automated>cd a && npm test | head</automated>\n`ls a` passes") * 2
    pieces = [
        "<task>",
        "</task>",
        "<verify>",
        "`",
        "```\n",
        '"',
        "'",
        "(",
        "$(",
        "|",
        "\n",
        "{{",
        "---\n",
        ": ",
        "<<E\n",
        "*",
    ]
    loaded = 0
    for _ in range(120):
        text = clean
        for _ in range(generator.randint(1, 8)):
            position = generator.randrange(len(text))
            text = text[:position] + generator.choice(pieces) + text[position + generator.choice([0, 5]) :]
        with contextlib.suppress(InvalidInput):
            plan = load_plan(project.write("PLAN.md", text.encode()))
            loaded += all(render(step.input, {}) for step in plan.iter_steps())
    assert loaded > 100


@pytest.mark.skipif(not SAMPLES.exists(), reason="needs the sample plans")
def test_real_plans_load_with_their_task_counts():
    with (SAMPLES / "plans/expected.tsv").open() as file:
        expected = {row["path"]: max(1, int(row["tasks"])) for row in csv.DictReader(file, delimiter="\t")}
    plans = [load_plan(folder.name, SAMPLES / "plans") for folder in (SAMPLES / "plans").iterdir() if folder.is_dir()]
    assert Counter(step.source for plan in plans for step in plan.iter_steps()) == expected
