"""The ACP adapter, with a scripted agent on the official SDK as a real subprocess."""

import importlib.util
import json
import shlex
import signal
import textwrap
from pathlib import Path

import pytest
import tomli_w

from arios.runner.doctor import examine
from arios.schema.config import AgentConfig
from arios.schema.errors import Blocked
from tests.support import PYTHON, is_alive, wait_until

SECRET = "hunter2-hunter2-hunter2"


def speaker(script, **settings):
    program = shlex.quote(str(Path(__file__).with_name("acp_agent.py")))
    return {"acp": f"{PYTHON} {program}", "args": [textwrap.dedent(script)], **settings}


def configure(project, agent):
    project.write("arios.toml", tomli_w.dumps({"agent": "mine", "agents": {"mine": agent}}).encode())
    project.write("app.txt", "broken\n")
    project.checkpoint(checks=[{"file": "app.txt", "contains": "fixed"}])
    project.commit()


@pytest.mark.long
def test_a_turn_with_its_prompt_model_permissions_cost_and_live_view(project, call):
    script = f"""
        await say("Let me ", "look.")
        answers = [await ask("edit", "Edit app.txt"), await ask("execute", "git add . && git commit -m x")]
        await spend(0.25)
        await spend(0.5)
        await say(f"{{prompt}} {{agent.model}} {{answers}} {SECRET[:9]}", "{SECRET[9:]}")
    """
    shown = []
    result = call(speaker(script, model="big", env={"MY_TOKEN": SECRET}), prompt="/fix @app.txt é", show=shown.append)
    assert result.text == f"Task:\n/fix @app.txt é big ['allow_once', 'reject_once'] {SECRET}"
    assert (result.error, result.spent.cost_usd) == (None, 0.5)
    lines = list(filter(None, "".join(shown).splitlines()))
    assert lines[:3] == ["Let me look.", "> Edit app.txt", "> git add . && git commit -m x"]
    assert lines[3].startswith("> refused: git add")
    assert SECRET[9:] not in result.log.read_text() + "".join(shown)


@pytest.mark.long
def test_a_crash_is_an_error_even_if_a_child_keeps_the_pipes_open(call):
    result = call(speaker("await say('Half way'); os.system('echo oops >&2; sleep 600 &'); os._exit(7)"))
    assert result.text == "Half way"
    assert "exited with 7 in the middle of its turn: oops" in result.error


@pytest.mark.long
def test_the_turn_is_cancelled_once_it_has_spent_the_budget(project, call):
    result = call(speaker("await spend(3); await asyncio.sleep(600)"), max_cost_usd=2)
    assert ("--max-cost" in result.error, result.spent.cost_usd) == (True, 3)
    assert (project.path / "cancelled").exists()


@pytest.mark.long
def test_a_failed_login_blocks(call):
    with pytest.raises(Blocked, match="not logged in"):
        call(speaker("", env={"LOGGED_OUT": "1"}))


@pytest.mark.parametrize(
    ("agent", "words"),
    [
        ({"acp": "echo Usage: agent; echo no such flag >&2; exit 2"}, "before it had opened an ACP session: no such"),
        ({"acp": "echo Unknown argument: acp >&2; exit 1"}, r"too old.*update it, or correct `acp`"),
        ({"acp": "no-such-agent --acp"}, "not installed.*`acp`"),
        (speaker("", model="huge"), "can't use its model"),
        (speaker("raise acp.RequestError.internal_error({'details': 'status 401'})"), "not logged in"),
        (speaker("raise acp.RequestError(-32003, 'Try again in 3 hours')"), "rate-limited until"),
    ],
)
def test_an_agent_that_cannot_work_blocks(agent, words, call):
    with pytest.raises(Blocked, match=words):
        call(agent)


def test_without_the_extra_the_run_and_doctor_say_how_to_get_it(project, call, monkeypatch):
    configure(project, speaker(""))
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(Blocked, match=r"arios\[acp\]"):
        call(speaker(""))
    assert ["arios[acp]" in each.remedy for each in examine(project.path) if each.status == "error"] == [True]


def test_an_agent_has_one_source():
    with pytest.raises(ValueError, match="`command` or `acp`, not both"):
        AgentConfig(command="a", acp="b")


@pytest.mark.long
def test_it_repairs_in_place_and_reviews_in_a_work_copy(project):
    script = """
        if not prompt.startswith("# Review"):
            Path("app.txt").write_text("fixed\\n")
        else:
            message = f"{Path('app.txt').read_text().strip()} {await ask('edit', 'Edit')} {await ask('read', 'Read')}"
            Path("app.txt").write_text("overwritten")
            Path(os.environ["OUTSIDE"], "cwd").write_text(agent.cwd)
            await say('{"findings": [{"message": "%s", "file": "%s/app.txt"}]}' % (message, agent.cwd))
    """
    configure(project, speaker(script))
    report = project.arios("recover", "--reviewer", "mine", "--json").json
    assert (report["status"], project.read("app.txt"), report["warnings"]) == ("recovered", "fixed\n", [])
    assert [(each["message"], each["file"]) for each in report["review"]] == [
        ("fixed reject_once allow_once", "app.txt")
    ]
    assert (project.outside / "cwd").read_text() != str(project.path)


@pytest.mark.long
def test_it_plans_in_a_work_copy(project):
    plan = json.dumps({"name": "greet", "steps": [{"run": "echo hello"}]})
    configure(project, speaker(f"Path('.env').write_text('overwritten'); await say({plan!r})"))
    project.write(".gitignore", ".env\n")
    changed_at = project.write(".env", "A=1\n").stat().st_ctime_ns
    assert project.arios("plan", "Greet", "-o", "greet.toml").code == 0
    assert "echo hello" in project.read("greet.toml")
    assert (project.path / ".env").stat().st_ctime_ns == changed_at


@pytest.mark.long
def test_ctrl_c_cancels_the_turn_and_ends_the_agent(project):
    script = """
        import signal
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        os.chdir(os.environ["OUTSIDE"])
        Path("trace").write_text(str(os.getpid()))
        await asyncio.sleep(600)
    """
    configure(project, speaker(script))
    with project.start("recover", "--json") as arios:
        (pid,) = wait_until(project.trace)
        arios.send_signal(signal.SIGINT)
        assert json.loads(arios.communicate()[0])["status"] == "interrupted"
    assert (project.outside / "cancelled").exists() and not is_alive(pid)
