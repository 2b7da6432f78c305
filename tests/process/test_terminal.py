import random
import sys
from itertools import pairwise

import pytest

from arios.process.watching import Answerer, Watcher
from arios.schema.errors import Interrupted
from tests.support import is_alive, wait_until


@pytest.fixture
def start(supervisor, command):
    return lambda script, pattern=None, **options: supervisor.start(command(script, terminal=True, **options), pattern)


@pytest.mark.parametrize(
    "script",
    [
        "printf 'rea'; sleep 0.05; printf 'dy on 3000\\n'; sleep 300",
        "printf '\\033[32mready\\033['; sleep 0.05; printf '0m on \\033[1m3000\\033[0m\\n'; sleep 300",
        "echo ready on 3000 >&2; cat",
        [sys.executable, "-ISc", "import time; print('ready on 3000'); time.sleep(300)"],
    ],
    ids=["split", "coloured", "stderr", "buffered"],
)
def test_the_ready_line_is_seen(start, script):
    app = start(script, r"/^Ready on (?<port>\d{4})$/i")
    app.wait(60)
    assert (app.matched, app.exit_code) == (True, None)
    assert app.tail.strip() == "ready on 3000"
    outcome = app.stop()
    assert (outcome.stopped, outcome.exit_code) == (True, None)
    assert app.stop() == outcome


def test_a_server_started_through_npm_is_stopped_with_it(start, folder):
    (folder / "package.json").write_text('{"scripts": {"dev": "node server.js"}}')
    (folder / "server.js").write_text(
        "require('http').createServer().listen(0, '127.0.0.1', () => console.log(`pid ${process.pid}`))"
    )
    app = start("npm run dev", r"pid \d+\n", env={"CI": "true", "npm_config_update_notifier": "false"})
    app.wait(60)
    pid = int(app.tail.partition("pid ")[2].split()[0])
    assert is_alive(pid)
    app.stop()
    assert not is_alive(pid)


def test_the_pattern_sees_unredacted_text(start):
    app = start("echo key $API_KEY; sleep 300", "key s3cr3t-value", env={"API_KEY": "s3cr3t-value"})
    app.wait(60)
    assert app.matched
    assert app.stop().log.read_text().strip() == "key ***"


def test_an_app_that_dies_wakes_the_wait(start):
    app = start("echo crashed; exit 3", "ready")
    app.wait(60)
    assert (app.matched, app.exit_code, app.has_survivors, app.tail) == (False, 3, False, "crashed\n")
    assert app.stop().exit_code == 3


def test_an_app_that_daemonises_outlives_its_command_other_commands_and_the_timeout(start, run, folder):
    app = start("(until [ -e go ]; do sleep 0.01; done; echo ready; sleep 300) & echo $! >pid", "ready", timeout=0)
    app.wait(60)
    assert (app.exit_code, app.has_survivors, app.matched) == (0, True, False)
    run("touch go; sleep 300 &", log=None)
    app.wait(60)
    assert app.matched
    assert app.stop().ok
    assert not is_alive(int((folder / "pid").read_text()))


def test_a_talkative_app_is_drained_while_nobody_waits(start, folder):
    app = start("seq 30000; touch said; sleep 300")
    wait_until((folder / "said").exists)
    assert app.stop().tail.endswith("30000\n")


def test_waiting_can_be_interrupted_and_close_stops_the_app(supervisor, start):
    app = start("echo $$; exec sleep 300", r"\d\n")
    app.wait(60)
    supervisor.interrupt(2)
    with pytest.raises(Interrupted):
        app.wait(60)
    supervisor.close()
    assert not is_alive(int(app.tail))


def test_the_terminal_is_wide_controlling_and_has_no_pager(run):
    outcome = run("test -t 0; test -t 1; stty size </dev/tty; echo $PAGER", terminal=True, env={"PAGER": "less"})
    assert outcome.output == b"50 400\ncat\n"


def test_answers_apply_in_any_order_and_every_time(run):
    script = 'for q in "Sure?" "Name:" "Sure?"; do read -p "$q " a; all+="[$a]"; done; echo "${all,,}"'
    outcome = run(script, answers=[("^Name: $", "Sure? Zoë"), ("Never", "x"), (r"Sure\?", "y")])
    assert outcome.output.decode() == "Sure? \nName: \nSure? \n[y][sure? zoë][y]\n"


def test_a_password_prompt_is_answered_and_not_logged(run):
    code = "import getpass; print(len(getpass.getpass()), len(getpass.getpass('Password again: ')))"
    outcome = run([sys.executable, "-ISc", code], answers=[("Password", "hunter2")])
    assert outcome.tail.endswith("7 7\n")
    assert "hunter2" not in outcome.log.read_text()


def test_node_readline_is_answered(run):
    code = """const lines = require('readline').createInterface(process.stdin, process.stdout);
    lines.question('Name? ', a => lines.question('Age? ', b => { console.log(`<${a}|${b}>`); lines.close() }))"""
    assert "<Ann|9>" in run(["node", "-e", code], answers=[("Name", "Ann"), ("Age", "9")]).tail


def test_a_prompt_without_an_answer_times_out(run):
    assert run("read -p 'Colour? ' colour", answers=[("Name", "Ann")], timeout=0.3).timed_out


def test_a_redrawn_prompt_is_answered_once():
    answerer = Answerer([("Name", "Ann"), ("Age", "9")])
    writes = [b"? Name (your Name): ", b"\x1b[2K\x1b[G? Name: A", b"\r? Name: Ann\r\n", b"? Age: ", b"9\r\n? Name: "]
    assert [answerer.answers_to(data) for data in writes] == [["Ann"], [], [], ["9"], ["Ann"]]


def test_a_pattern_that_matches_anything_answers_once_a_line():
    assert Answerer([(".*", "y")]).answers_to(b"one\r\ntwo? ") == ["y", "y"]


@pytest.mark.parametrize("seed", range(30))
def test_a_match_does_not_depend_on_how_output_is_cut(seed):
    chance = random.Random(seed)
    data = "\x1b]0;title\x07built\r\n\x1b[1;32m➜\x1b[0m Local: \x1b[36m:\x1b[1m5173\x1b[22m\r\n".encode()
    cuts = [0, *sorted(chance.sample(range(1, len(data)), chance.randint(1, 50))), len(data)]
    watcher = Watcher(r"^built$\n^➜ Local: :5173$")
    assert [watcher.sees(data[start:end]) for start, end in pairwise(cuts)][-1]


def test_forgetting_old_output_invents_no_line_start():
    watcher = Watcher("^x")
    assert not any(watcher.sees(data) for data in [b"a", *[b"x" * 5000] * 20])
    assert watcher.sees(b"\rx")
