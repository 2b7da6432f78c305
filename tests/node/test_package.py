"""The npm package, as installed from its tarball."""

import json
import random
import re
import shutil
from typing import get_args

import pexpect
import pytest

from arios.cli.main import arios as command_line
from arios.reports.diagnostic import generate_diagnostic
from arios.schema.results import AttemptOutcome, CheckpointResult
from arios.schema.version import VERSION
from tests.support import REPOSITORY, wait_until

PACKAGE = REPOSITORY / "node"


@pytest.mark.parametrize("suite", sorted(path.name for path in PACKAGE.glob("test/*.test.js")))
def test_node_suite(consumer, run, suite):
    output = run("node", "--test-reporter=tap", f"test/{suite}", cwd=consumer)
    assert re.search(r"^# pass [1-9]", output, re.MULTILINE)


def test_it_ships_its_licence_and_needs_nothing(consumer):
    installed = consumer / "node_modules" / "arios"
    shipped = {"LICENSE", "README.md", "bin", "examples", "package.json", "src", "types"}
    assert {path.name for path in installed.iterdir()} == shipped
    assert [path.name for path in installed.parent.glob("[!.]*")] == ["arios"]
    assert (installed / "LICENSE").read_text() == (REPOSITORY / "LICENSE").read_text()
    assert json.loads((installed / "package.json").read_text())["version"] == VERSION


@pytest.mark.usefixtures("tools")
def test_generated_types_are_current(run):
    assert run("node", "scripts/generate-types.js", "--check") == ""


def test_a_consumer_type_checks(consumer, tools, run):
    flags = "--strict --noEmit --skipDefaultLibCheck --module nodenext --target es2022"
    assert run(tools / "tsc", *flags.split(), "test/consumer.ts", cwd=consumer) == ""


@pytest.mark.long
def test_the_source_agrees_with_its_types(tools, run):
    assert run(tools / "tsc") == ""


@pytest.mark.parametrize(
    ("command", "function", "left_out"),
    [
        ("verify", "verifyCheckpoint", set()),
        ("recover", "attemptRecovery", set()),
        ("execute", "executePlan", {"var"}),
        ("review", "review", set()),
        ("bisect", "bisect", set()),
        ("work", "workBacklog", {"task", "base", "commit"}),  # it takes tasks as an argument, and has no use for these
    ],
)
def test_every_flag_is_an_option(consumer, run, command, function, left_out):
    program = f"import('arios').then((a) => a.{function}('.', 'p', {{x: 1}})).catch((e) => console.log(e.message))"
    options = set(re.findall(r"\w+", run("node", "-e", program, cwd=consumer).partition("Use one of")[2]))
    names = (parameter.opts[0] for parameter in command_line.get_command(None, command).params)
    flags = {name.removeprefix("--") for name in names if name.startswith("--")} - {"json", *left_out}
    assert {re.sub(r"-(.)", lambda dash: dash[1].upper(), flag) for flag in flags} <= options


def test_diagnostics_match_pythons(consumer, run):
    cases = [_diagnostic_case(random.Random(seed)) for seed in range(400)]
    program = """
        const cases = JSON.parse(fs.readFileSync(0, "utf8"));
        import("arios").then((arios) => console.log(JSON.stringify(cases.map((c) => arios.generateDiagnostic(...c)))));
    """
    texts = json.loads(run("node", "-e", program, cwd=consumer, input=json.dumps(cases)))
    assert texts == [
        generate_diagnostic(attempts, failure and CheckpointResult.model_validate(failure))
        for attempts, failure in cases
    ]


def _diagnostic_case(dice):
    def text():
        alphabet = dice.choice(["ab é😀\n\t\x1c\x85\xa0\ufeff\u2028\u200b", "😀", "a"])
        return "".join(dice.choices(alphabet, k=dice.choice([0, 1, 9, 400, 401, 900])))

    def some(**fields):
        return {key: value for key, value in fields.items() if dice.random() < 0.6}

    def attempt():
        texts = {key: text() for key in ("agent", "diagnosis", "detail", "debugPlanPath", "patchPath")}
        texts["agent"] = dice.choice([texts["agent"], "revert"])
        lists = {key: [text() for _ in range(dice.randrange(3))] for key in ("violations", "changedFiles")}
        ends = {"result": dice.choice(["fixed", "failed"]), "outcome": dice.choice(get_args(AttemptOutcome))}
        return {"attempt": dice.randrange(3), **some(**texts, **lists, **ends)}

    failures = [
        {"check": "test", **some(message=text(), file=text(), test=text(), line=dice.randrange(3))}
        for _ in range(dice.randrange(8))
    ]
    failure = dice.choice([None, {"passed": dice.random() < 0.2, "failures": failures}])
    return [attempt() for _ in range(dice.randrange(4))], failure


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_under_npm_run_a_terminal_can_approve_and_one_ctrl_c_counts_once(consumer, project, environment, shell):
    """bash replaces itself with the bin, which then gets npm's copy of the signal as well."""
    shutil.copy(consumer / "package.json", project.path)
    (project.path / "node_modules").symlink_to(consumer / "node_modules")
    cleaning = {"run": "sleep 1; touch cleaned", "always": True}
    project.plan({"approve": "Go on?"}, "touch started; sleep 600", cleaning)
    arguments = ["run", "run-plan", "--no-update-notifier", f"--script-shell={shutil.which(shell)}"]
    with pexpect.spawn(
        "npm", arguments, cwd=project.path, env={**environment, "TERM": "dumb"}, timeout=120
    ) as terminal:
        terminal.expect_exact("[y/n]")
        terminal.sendline("y")
        wait_until((project.path / "started").exists)
        terminal.sendintr()
        terminal.expect(pexpect.EOF)
    wait_until((project.report_dir / "report.json").exists)
    assert project.report["exitCode"] == 130
    assert (project.path / "cleaned").exists()


@pytest.mark.long
def test_the_manuals_examples_run(consumer, project, run):
    repair, agent = re.findall(r"```js\n(.*?)```", (REPOSITORY / "docs" / "node.md").read_text(), re.DOTALL)
    project.write("package.json", '{"type": "module", "scripts": {"test": "test -f fixed"}}')
    project.write("repair.js", repair)
    project.write("agent.js", agent)
    project.write(
        "arios.toml",
        """
        recovery.agent = ["js", "fixer"]
        agents.js.command = "node agent.js"
        agents.fixer.command = "touch fixed"
        """,
    )
    (project.path / "node_modules").symlink_to(consumer / "node_modules")
    diagnostic = run("node", "repair.js", cwd=project.path)
    assert diagnostic.startswith("Fixed by attempt 1.")
    assert "I only install dependencies." in diagnostic
