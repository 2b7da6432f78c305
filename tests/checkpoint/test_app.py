import json
import socket

import pytest

from tests.support import PYTHON, free_port, is_alive

SERVER = """
import os, socket, sys
from http.server import BaseHTTPRequestHandler, HTTPServer
class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/die":
            os._exit(3)
        self.send_response(int(self.path[1:]) if self.headers["Accept"] else 406)
        self.end_headers()
        self.wfile.write(b"hello 42")
class Server(HTTPServer):
    address_family = socket.AF_INET6 if ":" in sys.argv[2] else socket.AF_INET
open(os.environ["OUTSIDE"] + "/trace", "a").write(f"{os.getpid()}\\n")
server = Server((sys.argv[2], int(sys.argv[1])), Handler)
print("listening on")
server.serve_forever()
"""


@pytest.fixture
def port():
    return free_port()


@pytest.fixture
def serve(project, port):
    project.write("server.py", SERVER)
    return f"{PYTHON} server.py {port} 127.0.0.1"


def verify(project, environment=None, **config):
    project.checkpoint(**config)
    ran = project.arios("verify", "--json", env=environment)
    assert not any(is_alive(int(pid)) for pid in project.trace())
    return ran.code, ran.json["checkpoints"][0]


@pytest.mark.parametrize(
    "announce",
    [
        "printf 'rea'; sleep 0.2; printf 'dy on 80'",
        r"printf '\033[32mready\033[0m on \033[1m80\033[0m\n'",
        "echo ready on 80 >&2",
        f"""{PYTHON} -c 'import time; print("ready on 80"); time.sleep(300)'""",
    ],
    ids=["split", "coloured", "stderr", "buffered"],
)
def test_the_ready_line_is_seen(project, announce):
    config = {"start_command": f"{announce}; sleep 300", "start_ready_pattern": r"ready on (?<port>\d+)"}
    assert verify(project, **config, test_command="true")[0] == 0


def test_a_server_behind_npm_run_is_up_for_the_checks_and_gone_after(project, serve, port):
    project.write("package.json", json.dumps({"scripts": {"dev": serve}}))
    checks = [
        {"url": f"http://localhost:{port}/200", "contains": "hello", "matches": r"\d+"},
        {"url": f"http://localhost:{port}/401", "status": 401},
    ]
    proxies = dict.fromkeys(["http_proxy", "HTTP_PROXY", "ALL_PROXY"], f"http://127.0.0.1:{free_port()}")
    environment = {**proxies, "no_proxy": "", "NO_PROXY": ""}
    code, _ = verify(project, environment, start_command="npm run dev", start_ready_url=checks[0]["url"], checks=checks)
    assert (code, len(project.trace())) == (0, 1)


def test_a_server_on_ipv6_only_is_found(project, serve, port):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6 loopback")
    checks = [{"url": f"http://127.0.0.1:{port}/200"}]
    assert (
        verify(project, start_command=serve.replace("127.0.0.1", "::1"), start_ready_port=port, checks=checks)[0] == 0
    )


def test_a_stale_server_fails_the_start_and_is_left_alone(project, serve, port):
    with socket.create_server(("127.0.0.1", port)):
        code, result = verify(project, start_command=serve, start_ready_port=port, test_command="true")
        socket.create_connection(("127.0.0.1", port)).close()
    assert (code, result["failures"][0]["category"], project.trace()) == (1, "port_in_use", [])


def test_http_500_is_not_ready_unless_asked_for(project, serve, port):
    config = {"start_command": serve, "start_ready_url": f"http://localhost:{port}/500"}
    assert verify(project, **config, start_ready_status=[500])[0] == 0
    code, result = verify(project, **config, start_timeout="3s")
    assert (code, result["appRuns"], result["failures"][0]["category"]) == (1, False, "not_ready")


def test_url_checks_say_what_was_wrong(project, serve, port):
    checks = [{"url": f"http://localhost:{port}/500"}, {"url": f"http://localhost:{port}/200", "contains": "bye"}]
    _, result = verify(project, start_command=serve, start_ready_pattern="listening on", checks=checks)
    assert "HTTP 500" in result["errors"][0]
    assert "does not contain 'bye'" in result["errors"][1]


@pytest.mark.parametrize("wrapper", ["{}", "{} || sleep 300"], ids=["itself", "under a watcher"])
def test_an_app_that_dies_during_the_tests_is_red(project, serve, port, wrapper):
    kill = f"""{PYTHON} -c 'import socket; s = socket.create_connection(("127.0.0.1", {port}))
s.send(b"GET /die HTTP/1.0\\r\\n\\r\\n"); s.recv(1)'"""
    code, result = verify(project, start_command=wrapper.format(serve), start_ready_port=port, test_command=kill)
    assert (code, result["appRuns"], result["testsPass"]) == (1, False, True)


def test_an_app_that_daemonises_stays_up(project, serve, port):
    checks = [{"url": f"http://localhost:{port}/200"}]
    assert verify(project, start_command=f"setsid {serve} &", start_ready_port=port, checks=checks)[0] == 0


def test_a_crash_at_start_is_diagnosed(project):
    project.write("app.py", "import json\nimport nonesuch\n")
    _, result = verify(project, start_command=f"{PYTHON} app.py", start_ready_pattern="up", start_timeout="60s")
    failure = result["failures"][0]
    assert (failure["category"], failure["file"], failure["line"]) == ("missing_dependency", "app.py", 2)


@pytest.mark.parametrize(("command", "code"), [("true", 0), ("sleep 300", 0), ("exit 4", 1)])
def test_without_readiness_exit_0_or_staying_alive_is_ready(project, command, code):
    assert verify(project, start_command=command)[0] == code


def test_the_ready_line_of_an_app_that_then_exits_is_not_enough(project):
    assert verify(project, start_command="echo ready", start_ready_pattern="ready", test_command="sleep 0.5")[0] == 1
