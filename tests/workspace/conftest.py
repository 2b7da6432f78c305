import pytest

from arios.process.supervisor import Supervisor
from tests.workspace.trees import Tree


@pytest.fixture(scope="package")
def supervisor():
    with Supervisor() as supervisor:
        yield supervisor


@pytest.fixture(autouse=True)
def no_user_rules(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))


@pytest.fixture
def plain(tmp_path, supervisor):
    """A folder outside git."""
    return Tree(tmp_path / "my project", supervisor)


@pytest.fixture
def repo(plain):
    """A repository with one commit, ignored files, and every sort of uncommitted work."""
    plain.sh("""
        git init -q -b main
        mkdir -p src/deep empty build
        printf '.env\\nbuild/\\n*.log\\n' > .gitignore
        for name in src/app.py src/deep/util.py edited staged; do echo "$name" > $name; done
        echo run > run.sh; chmod 750 run.sh; ln -s src/app.py link
        git add -A; git commit -qm first
        echo mine >> edited; echo mine >> staged; git add staged; echo more >> staged
        echo mine > untracked; echo mine > intended; git add -N intended
        echo secret > .env; echo output > build/out
    """)
    return plain
