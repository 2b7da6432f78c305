"""What needs no server: the flags, what an order takes along, and the count of what shifts have spent."""

import json
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arios import work_backlog
from arios.backlog.orders import Order
from arios.process.redaction import Redactor
from arios.process.supervisor import Supervisor
from arios.runner.preparation import prepare_checkpoint
from arios.runner.session import learn_secrets
from arios.schema.config import RunOptions
from arios.schema.errors import InvalidInput
from arios.schema.report import Usage
from arios.schema.tasks import TaskProgress
from arios.workers.messages import Ledger, Shift
from arios.workers.packing import Packer, unpack
from arios.workers.remote import Remote
from arios.workspace.location import locate
from tests.backlog.nights import make_shop, work_arguments
from tests.support import Project, free_port

SERVER = {"temporal": f"127.0.0.1:{free_port()}"}


@pytest.fixture
def shop(project):
    make_shop(project, "Add search", checks=[{"run": "true"}])
    project.git("remote", "add", "origin", str(project.outside / "remote.git"))
    return project


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"queue": "night"}, "Add --temporal"),
        ({"temporal": "localhost"}, "not HOST:PORT"),
        ({"temporal": "http://localhost:7233"}, "not HOST:PORT"),
        ({"temporal": "localhost:99999"}, "not HOST:PORT"),
        ({**SERVER, "queue": ""}, "queue"),
        ({"only": ["lint"]}, "`work` has no option only"),
        ({**SERVER, "remote": "upstream"}, "Name one of origin"),
        ({**SERVER, "agent_command": "agent --key sk-of-this-machine"}, r"agent --key \*\*\*` holds a secret"),
    ],
)
def test_bad_options_are_refused_before_the_run(shop, monkeypatch, options, message):
    monkeypatch.setenv("AGENT_API_KEY", "sk-of-this-machine")
    with pytest.raises(InvalidInput, match=message):
        work_backlog(shop.path, "TODO.md", {"agent_command": "true", **options})


def test_without_the_extra_it_says_what_to_install(shop, monkeypatch):
    monkeypatch.setitem(sys.modules, "temporalio", None)
    with pytest.raises(InvalidInput, match=r"pip install 'arios\[temporal\]'"):
        work_backlog(shop.path, "TODO.md", agent_command="true", **SERVER)


def test_a_server_that_is_not_there_is_named(shop):
    address = f"127.0.0.1:{free_port()}"
    ran = shop.arios(*work_arguments("TODO.md", "--temporal", address))
    assert ran.code == 3
    assert f"{address} can't be used: nothing listens there" in ran.json["errors"][0]


def test_an_order_leaves_secrets_and_hidden_checks_behind_and_moves_to_the_clone(shop, monkeypatch):
    published = {"TEST_API_KEY": "fake-key-for-tests"}
    shop.checkpoint(env=published, test_command="true")
    shop.commit()
    env = {**published, "DB_PASSWORD": "hunter2-hunter2", "DATA": f"{shop.path}/data"}
    shop.checkpoint(env=env, test_command="true")
    (shop.outside / "unseen.json").write_text(json.dumps({"test_command": "true"}))
    location = locate(shop.path)
    definition = prepare_checkpoint("recover", "default", location, RunOptions(hidden=[f"{shop.outside}/unseen.json"]))
    redactor = Redactor()
    learn_secrets(redactor, definition)
    order = Order(definition=definition.model_copy(update={"task": "Log in with hunter2-hunter2"}))
    with Supervisor() as supervisor:
        packed = Packer(redactor, Remote(location, supervisor, "origin").git, "HEAD").pack(order)
    assert b"hunter2" not in packed and b"unseen" not in packed

    monkeypatch.setenv("DB_PASSWORD", "of-the-worker")
    clone = Project(shop.outside / "clone")
    arrived, taken = unpack(packed, str(shop.path), locate(clone.path))
    expected = {**published, "DB_PASSWORD": "of-the-worker", "DATA": f"{clone.path}/data"}
    assert (arrived.definition.checkpoints["default"].env, taken) == (expected, ["DB_PASSWORD"])
    assert arrived.definition.task == "Log in with ***"


def test_a_parcel_keeps_any_name_and_any_bytes(shop):
    shop.git("config", "core.autocrlf", "true")
    files = {"run/logs/a b\n%2F.log": b"\xff\r\n\0", ".git": b""}
    with Supervisor() as supervisor:
        remote = Remote(locate(shop.path), supervisor, "origin")
        assert remote.unwrap(remote.wrap(files)) == files


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(1, 3), st.integers(0, 5))))
def test_each_shift_counts_once_at_its_latest_in_whatever_order_news_arrives(news):
    ledger = Ledger()
    for number, calls in news:
        progress = TaskProgress(usage=Usage(agent_calls=calls, cost_usd=calls))
        ledger = ledger.merged(Ledger(shifts={number: Shift(worker="one", progress=progress)}))
    assert (ledger.usage.cost_usd or 0) == sum(dict(sorted(news)).values())
