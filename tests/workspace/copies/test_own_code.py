"""Checks in a copy load the copy's code, with the real tools. In each test the copy and the original differ."""

import json
import os
import re
import shlex
import shutil
import sys

import pytest

from arios.checkpoint.installed_copies import with_own_sources
from arios.project.detection import detect
from arios.schema.checkpoint import Check, CheckpointConfig
from arios.schema.errors import CopyError
from tests.workspace.trees import Tree, contents

BACKENDS = {
    "setuptools": ("setuptools", "setuptools.build_meta"),
    "hatchling": ("hatchling", "hatchling.build"),
    "poetry": ("poetry-core", "poetry.core.masonry.api"),
}
IMPORT = "python -c 'import kettle; kettle.main()'"
# The build backends come from the tests' own environment, so that nothing is downloaded.
PIP = f"{shlex.quote(sys.executable)} -m pip -q --disable-pip-version-check"


def needs(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(missing), reason=f"needs {', '.join(missing)} on PATH")


@pytest.fixture
def backends(monkeypatch, tmp_path):
    """Lets an installer build without isolation, and keeps its caches out of the developer's."""
    places = {os.path.dirname(pytest.importorskip(name).__path__[0]) for name in ("setuptools", "hatchling")}
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    return f"PYTHONPATH={shlex.quote(os.pathsep.join(places))}"


def python_project(tree, backend, package="src/kettle"):
    requirement, module = BACKENDS[backend]
    (tree / package).mkdir(parents=True)
    (tree / package / "__init__.py").write_text("def main():\n    print('copy')\n")
    (tree / "pyproject.toml").write_text(
        f'[build-system]\nrequires = ["{requirement}"]\nbuild-backend = "{module}"\n'
        '[project]\nname = "kettle"\nversion = "1.0"\nrequires-python = ">=3.9"\n'
        '[project.scripts]\nkettle = "kettle:main"\n'
    )
    tree.sh("git init -q; printf '*.egg-info\\n' > .gitignore")


def install(tree, backends, environment, what="-e ."):
    tree.sh(f"""
        {shlex.quote(sys.executable)} -m venv --without-pip {environment}
        {backends} {PIP} --python {environment}/bin/python install --no-build-isolation --no-deps {what}
    """)


def activate(monkeypatch, environment):
    monkeypatch.setenv("VIRTUAL_ENV", str(environment))
    monkeypatch.setenv("PATH", f"{environment}/bin:{os.environ['PATH']}")


def differ(tree, file):
    """Makes the original say "original". Call it once the copy is set."""
    (tree / file).write_text((tree / file).read_text().replace("copy", "original"))


@pytest.mark.long
@pytest.mark.parametrize(
    ("backend", "package", "environment"),
    [
        ("setuptools", "src/kettle", ".venv"),
        ("setuptools", "kettle", "../outside/env"),  # For this layout, setuptools installs an import hook.
        ("hatchling", "src/kettle", "env"),
    ],
)
def test_an_editable_install(plain, borrow, run, backends, monkeypatch, backend, package, environment):
    python_project(plain, backend, package)
    install(plain, backends, environment)
    plain.sh(f"{environment}/bin/kettle; echo 'X = 1' > $(echo {environment}/lib/*/site-packages)/dependency.py")
    if environment != ".venv":
        activate(monkeypatch, (plain / environment).resolve())
    with borrow(plain) as copy:
        differ(plain, f"{package}/__init__.py")
        assert run(copy, f"cd /; {IMPORT}; kettle; python -c 'import dependency'").split() == ["copy", "copy"]
        assert plain.sh(f"{environment}/bin/kettle") == "original\n"


def test_setup_in_a_copy_leaves_the_activated_environment_alone(plain, borrow, run, backends, monkeypatch):
    python_project(plain, "hatchling")
    install(plain, backends, "../outside/env")
    (library,) = plain.outside.glob("env/lib/*/site-packages")
    (library / "pip").symlink_to(pytest.importorskip("pip").__path__[0])
    activate(monkeypatch, plain.outside / "env")
    setup = f"{backends} python -B -m pip -q install --no-build-isolation --no-deps --no-compile -e ."
    before = contents(plain.outside)
    with borrow(plain) as copy, copy.checking(CheckpointConfig(setup_command=setup, test_command="kettle")) as config:
        differ(plain, "src/kettle/__init__.py")
        assert run(copy, f"{config.setup_command}; kettle", {"PYTHONDONTWRITEBYTECODE": "1"}) == "copy"
    assert contents(plain.outside) == before


@pytest.mark.long
def test_an_outer_environment_that_is_named_by_its_path_or_linked(plain, borrow, run, backends):
    python_project(plain, "hatchling")
    install(plain, backends, "../outside/env")
    plain.sh(f"echo '{plain.outside}/env/bin/kettle' > check.sh")
    with borrow(plain) as copy:
        differ(plain, "src/kettle/__init__.py")
        with copy.checking(CheckpointConfig(test_command=f"{plain.outside}/env/bin/kettle")) as config:
            assert run(copy, config.test_command) == "copy"
        assert "editable install of the original" in copy.why_not_its_code(CheckpointConfig(test_command="sh check.sh"))
    plain.sh("sed -i s/original/copy/ src/kettle/*.py; ln -s ../outside/env .venv; echo .venv >> .gitignore")
    with borrow(plain) as copy:
        differ(plain, "src/kettle/__init__.py")
        assert run(copy, f"{IMPORT}; .venv/bin/kettle").split() == ["copy", "copy"]


def test_an_editable_install_for_the_user_with_no_virtual_environment(plain, borrow, run, backends, monkeypatch):
    python_project(plain, "hatchling")
    monkeypatch.setenv("PYTHONUSERBASE", str(plain.outside))
    monkeypatch.setenv("PATH", f"{plain.outside}/bin:{sys.base_prefix}/bin:{os.environ['PATH']}")
    plain.sh("""
        site=$(python3 -m site --user-site); mkdir -p "$site" ../outside/bin; echo "$PWD/src" > "$site/kettle.pth"
        python3 -c 'import sys; print(f"#!{sys.executable}\\nimport kettle; kettle.main()")' > ../outside/bin/kettle
        chmod +x ../outside/bin/kettle
    """)
    with borrow(plain) as copy:
        differ(plain, "src/kettle/__init__.py")
        assert run(copy, f"{IMPORT}; kettle").split() == ["copy", "copy"]
        named = CheckpointConfig(test_command=f"{sys.base_prefix}/bin/python3 -m kettle")
        assert "editable install of the original" in copy.why_not_its_code(named)
    assert plain.sh("kettle") == "original\n"


def test_a_copys_stand_in_does_not_make_the_machines_python_the_projects_own(plain, borrow, monkeypatch):
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    monkeypatch.delenv("CONDA_PREFIX", raising=False)
    monkeypatch.setenv("PATH", f"{sys.base_prefix}/bin:{os.environ['PATH']}")
    plain.sh("git init -q; touch pytest.ini test_a.py")
    with borrow(plain) as copy:
        assert "no Python environment of its own" in detect(copy.workdir).warnings[0]


@pytest.mark.long
@pytest.mark.parametrize("installs", ["-e .", "."])
def test_the_detected_command_in_an_environment_that_is_not_activated(plain, borrow, run, backends, installs):
    python_project(plain, "hatchling")
    install(plain, backends, "venv", installs)
    test = "import unittest, kettle\nclass T(unittest.TestCase):\n    def test_main(self): kettle.main()\n"
    (plain / "test_kettle.py").write_text(test)
    with borrow(plain) as copy, copy.checking(detect(copy.workdir).config) as config:
        check, _ = with_own_sources(copy.workdir, config, Check(run=config.test_command))
        (copy.location.root / "src/kettle/__init__.py").write_text("def main():\n    print('edited')\n")
        assert "edited" in run(copy, check.run, check.env).split()


@needs("uv")
def test_a_setup_that_makes_its_environment_installs_there(plain, borrow, run):
    python_project(plain, "hatchling")
    plain.sh(f"{shlex.quote(sys.executable)} -m hatchling build -t wheel -d ../wheels")
    setup = f"uv venv -q; uv pip install -q --offline {shlex.quote(str(plain / '../wheels'))}/*.whl"
    with borrow(plain) as copy, copy.checking(CheckpointConfig(setup_command=setup)) as config:
        run(copy, config.setup_command, config.env)
        assert run(copy, ".venv/bin/kettle") == "copy"


@needs("uv")
@pytest.mark.parametrize("environment", [".venv", "../outside/env"])
def test_uv(supervisor, borrow, run, backends, monkeypatch, tmp_path, environment):
    plain = Tree(tmp_path / "kettle", supervisor)
    monkeypatch.setenv("ARIOS_WORK_DIR", str(tmp_path / "only the copy has a space"))
    python_project(plain, "hatchling")
    monkeypatch.setenv("UV_OFFLINE", "1")
    monkeypatch.setenv("UV_NO_BUILD_ISOLATION", "1")
    if environment != ".venv":
        monkeypatch.setenv("UV_PROJECT_ENVIRONMENT", str((plain / environment).resolve()))
    plain.sh(f"{backends} uv sync -q --python {shlex.quote(sys.executable)}")
    with borrow(plain) as copy:
        differ(plain, "src/kettle/__init__.py")
        assert run(copy, f"uv run --no-sync kettle; {backends} uv sync -q; uv run --no-sync kettle") == "copy\ncopy"
    assert plain.sh("uv run --no-sync kettle") == "original\n"


@pytest.mark.long
@needs("poetry")
@pytest.mark.parametrize("in_project", ["true", "false"])
def test_poetry(supervisor, borrow, run, backends, monkeypatch, tmp_path, in_project):
    plain = Tree(tmp_path / "kettle", supervisor)  # Poetry's scripts don't start from a path with a space.
    python_project(plain, "poetry")
    monkeypatch.setenv("POETRY_VIRTUALENVS_IN_PROJECT", in_project)
    monkeypatch.setenv("POETRY_VIRTUALENVS_OPTIONS_NO_PIP", "true")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.setenv("ARIOS_WORK_DIR", str(tmp_path / "work"))
    plain.sh("poetry install -q")
    environments = list(tmp_path.glob("cache/pypoetry/virtualenvs/*"))
    with borrow(plain) as copy:
        differ(plain, "src/kettle/__init__.py")
        assert run(copy, "kettle; poetry install -q; poetry run kettle") == "copy\ncopy"
    (script,) = [*tmp_path.glob("cache/pypoetry/virtualenvs/*/bin/kettle"), *tmp_path.glob("kettle/.venv/bin/kettle")]
    assert plain.sh(str(script)) == "original\n"
    assert list(tmp_path.glob("cache/pypoetry/virtualenvs/*")) == environments


@needs("poetry")
def test_poetry_in_a_subproject(supervisor, borrow, run, backends, monkeypatch, tmp_path):
    backend = Tree(tmp_path / "all/backend", supervisor)
    python_project(backend, "poetry")
    monkeypatch.setenv("POETRY_VIRTUALENVS_OPTIONS_NO_PIP", "true")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    backend.sh("mv .git ..; poetry install -q")
    original = CheckpointConfig(cwd="backend", test_command=f"poetry run {IMPORT}")
    with borrow(Tree(tmp_path / "all", supervisor)) as copy, copy.checking(original) as config:
        differ(backend, "src/kettle/__init__.py")
        assert run(copy, f"cd backend; {config.test_command}", config.env) == "copy"


@pytest.mark.parametrize("manager", ["npm", pytest.param("pnpm", marks=needs("pnpm"))])
def test_node_workspaces(plain, borrow, run, monkeypatch, tmp_path, manager):
    version = "workspace:*" if manager == "pnpm" else "*"
    files = {
        "package.json": json.dumps({"name": "all", "private": True, "workspaces": ["packages/*"]}),
        "pnpm-workspace.yaml": "packages: [packages/*]\n",
        "packages/kettle/package.json": json.dumps({"name": "kettle", "version": "1.0.0", "bin": "index.js"}),
        "packages/kettle/index.js": "#!/usr/bin/env node\nconsole.log('copy')\n",
        "packages/app/package.json": json.dumps(
            {
                "name": "app",
                "dependencies": {"kettle": version},
                "scripts": {"test": "kettle && node -e \"require('kettle')\""},
            }
        ),
    }
    for name, text in files.items():
        (plain / name).parent.mkdir(parents=True, exist_ok=True)
        (plain / name).write_text(text)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    plain.sh(f"git init -q; {manager} install --offline --silent")
    with borrow(plain) as copy:
        differ(plain, "packages/kettle/index.js")
        assert run(copy, f"cd packages/app; {manager} run --silent test").split() == ["copy", "copy"]


@needs("cargo")
def test_cargo_with_a_shared_target_folder(plain, borrow, run, monkeypatch):
    monkeypatch.setenv("CARGO_TARGET_DIR", str(plain.outside / "target"))
    plain.sh("""
        git init -q; mkdir src; printf '[package]\\nname = "kettle"\\nversion = "1.0.0"\\n' > Cargo.toml
        echo 'fn main() { println!("copy"); }' > src/main.rs; cargo generate-lockfile -q --offline
    """)
    old = plain.workspace().snapshot()
    differ(plain, "src/main.rs")
    plain.sh("cargo build -q --offline")
    with borrow(plain) as copy:
        assert run(copy, "cargo run -q --offline") == "original"
        copy.set_to_snapshot(old)
        assert run(copy, "cargo run -q --offline") == "copy"
    assert plain.sh("cargo run -q --offline") == "original\n"


@needs("cargo")
def test_cargo_builds_the_projects_code_anew_but_not_its_dependencies(plain, borrow, run):
    plain.sh("""
        git init -q; mkdir -p src ../outside/src; touch ../outside/src/lib.rs
        printf '[package]\\nname = "lid"\\nversion = "1.0.0"\\n' > ../outside/Cargo.toml
        printf '[package]\\nname = "kettle"\\nversion = "1.0.0"\\n' > Cargo.toml
        printf '[dependencies]\\nlid = { path = "%s" }\\n' "$(cd ../outside; pwd)" >> Cargo.toml
        echo 'fn main() { println!("copy"); }' > src/main.rs; cargo generate-lockfile -q --offline
    """)
    old = plain.workspace().snapshot()
    differ(plain, "src/main.rs")
    plain.sh("cargo build -q --offline")
    with borrow(plain, snapshot=False) as copy:
        copy.set_to_snapshot(old)
        printed = run(copy, "cargo run --offline 2>&1")
    assert re.findall(r"Compiling (\w+)", printed) == ["kettle"]
    assert printed.endswith("copy")


@needs("go")
def test_a_go_workspace(plain, borrow, run, monkeypatch):
    plain.sh("""
        git init -q; mkdir kettle app
        printf 'module example.test/kettle\\ngo 1.18\\n' > kettle/go.mod
        printf 'package kettle\\nconst Word = "copy"\\n' > kettle/kettle.go
        printf 'module example.test/app\\ngo 1.18\\n' > app/go.mod
        printf 'package main\\nimport ("os"; "example.test/kettle")\\n' > app/main.go
        printf 'func main() { os.Stdout.WriteString(kettle.Word) }\\n' >> app/main.go
        printf 'go 1.18\\nuse "%s/kettle"\\nuse ./app\\n' "$PWD" > go.work; echo go.work > .gitignore
    """)
    monkeypatch.setenv("GOWORK", str(plain / "go.work"))
    with borrow(plain) as copy:
        differ(plain, "kettle/kettle.go")
        assert run(copy, "go run ./app") == "copy"


def test_a_checkpoint_that_names_the_project_gets_the_copy_and_keeps_its_names(repo, borrow, run, monkeypatch):
    monkeypatch.setenv("SOURCES", f"/lib:{repo.path}/src:{repo.path}-2:{repo.path}/../outside")
    original = CheckpointConfig(
        test_command=f"cat '{repo.path}/edited'", env={"TOP": str(repo.path)}, checks=[{"file": f"{repo.path}/run.sh"}]
    )
    with borrow(repo) as copy, copy.checking(original) as config:
        root = copy.location.root
        repo.sh("echo later > edited")
        assert run(copy, config.test_command) == "edited\nmine"
        assert run(copy, 'echo "$SOURCES"') == f"/lib:{root}/src:{repo.path}-2:{repo.path}/../outside"
        assert (config.env["TOP"], config.checks[0].file) == (str(root), f"{root}/run.sh")
        assert list(config.named_checks) == list(original.named_checks)


@pytest.mark.parametrize(
    ("file", "text", "command"),
    [
        ("check.sh", "cd 'ROOT' && pytest", "bash check.sh"),
        ("Makefile", "test:\n\tpytest 'ROOT/tests'\n", "make test"),
        ("check.py", "import sys; sys.path.insert(0, 'ROOT')", "python3 check.py"),
        ("clock/conftest.py", "import sys; sys.path.insert(0, 'ROOT/src')", "pytest"),
        ("go.mod", 'replace example.test/kettle => "ROOT/kettle"', "go test"),
    ],
)
def test_a_tracked_file_that_leads_checks_to_the_original_is_refused(repo, borrow, file, text, command):
    (repo / file).parent.mkdir(exist_ok=True)
    (repo / file).write_text(text.replace("ROOT", str(repo.path)))
    (repo / "README.md").write_text(f"Mine is in {repo.path}.")
    config = CheckpointConfig(test_command=command)
    with borrow(repo) as copy:
        with pytest.raises(CopyError, match="names the project by its absolute path"), copy.checking(config):
            pass
        copy.set_to_commit("HEAD")
        assert copy.why_not_its_code(config) is None


def test_a_setup_that_would_install_outside_the_copy_is_left_out(repo, borrow):
    repo.sh("printf 'setup:\\n\\tnpm ci\\n\\tnpm link\\n' > Makefile")
    outside = [
        "npm install -g pnpm",
        "make setup",
        "pip install --user -e .",
        "uv pip install --system .",
        "/usr/bin/python3 -m pip install .",
        "conda env update",
        "sudo make install",
        "go install ./...",
    ]
    inside = ["npm ci", "python -m pip install -e .", ".venv/bin/pip install .", "uv sync", "poetry install"]
    with borrow(repo) as copy:
        for setup in outside + inside:
            config = CheckpointConfig(setup_command=setup, test_command="true")
            assert bool(copy.outside_setup(config)) == (setup in outside), setup
            with copy.checking(config) as for_copy:
                assert for_copy.setup_command == (setup if setup in inside else None)
