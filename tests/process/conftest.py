import pytest

from arios.process.command import Command, command_environment, shell
from arios.process.redaction import Redactor
from arios.process.supervisor import Supervisor


@pytest.fixture
def supervisor():
    with Supervisor(Redactor({})) as supervisor:
        yield supervisor


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "a földer"
    folder.mkdir()
    return folder


@pytest.fixture
def command(folder):
    def make(script, env=None, **options):
        defaults = {"cwd": folder, "timeout": 60, "capture": None, "log": folder / "logs" / "command.log"}
        argv = shell(script) if isinstance(script, str) else script
        return Command(argv=argv, env=command_environment(folder, folder, env or {}), **defaults | options)

    return make


@pytest.fixture
def run(supervisor, command):
    return lambda script, **options: supervisor.run(command(script, **options))
