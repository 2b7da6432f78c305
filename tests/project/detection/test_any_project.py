import json
import random

import pytest
import tomli_w

from tests.project.detection.files import PYTEST, hooks, package, workflow

GO = {"go.mod": "", "a_test.go": ""}
GO_CHECKS = {"build": "go build -o /dev/null ./...", "test": "go test -v ./..."}
RUST = {"Cargo.toml": "[workspace]", "src/lib.rs": "#[test]"}
RUST_CHECKS = {"build": "cargo build --workspace", "test": "cargo test --workspace --no-fail-fast"}
CLIPPY = workflow("cargo fmt --check", "cargo clippy -- -D warnings")


@pytest.fixture(autouse=True)
def tools(machine):
    machine.install("make", "cc", "just", "go", "cargo", "cargo-fmt", "cargo-clippy", "npm", "eslint", "jest")


@pytest.mark.parametrize(
    ("files", "checks"),
    [
        ({"Makefile": "all:\n\tcc a.c\ntest: all\n\t./a.out\n"}, {"test": "make test"}),
        ({"Makefile": "test: test.o a.o\ncheck: test\n\t./$^\n"}, {"test": "make check"}),
        ({"Makefile": "test: a.c\n\t@echo Building\n\t$(CC) -o $@ a.c\n"}, {"build": "make test"}),
        ({"Makefile": "test: a.c\n\t$(CC) -o $@ a.c && ./test\n"}, {"test": "make test"}),
        ({"GNUmakefile": "check:\n\t./run\n"}, {"test": "make check"}),
        ({"Makefile": "test:\n\t./run\n", "test/a.c": ""}, {"test": "make -B test"}),
        ({"Makefile": ".PHONY: test\ntest:\n\t./run\n", "test/a.c": ""}, {"test": "make test"}),
        ({"justfile": "test *args:\n  ./run {{args}}\n"}, {"test": "just test"}),
        ({"Makefile": "test: fmt\n\t./run\nfmt:\n\tclang-format -i a.c\n"}, {"test": "./run"}),
        ({"Makefile": "test:\n\t./run || { echo try --fix; false; }\n"}, {"test": "make test"}),
        ({"Makefile": "check:\n\tblack .\n\tmypy\n"}, {}),
        ({"Makefile": "all:\n\tcc a.c\n"}, {}),
        ({"Makefile": "test:\n\t./run\n", **GO}, GO_CHECKS),
        (
            {"Makefile": "test:\n\t./run\n", "package.json": package(lint="eslint")},
            {"lint": "npm run lint", "test:shell": "make test"},
        ),
        ({**GO, **workflow("go vet ./...")}, {**GO_CHECKS, "lint": "go vet ./..."}),
        (
            {"go.work": "use (\n\t./a\n\t./b // c\n)\n", "a/a_test.go": ""},
            {"build": "go build -o /dev/null ./a/... ./b/...", "test": "go test -v ./a/... ./b/..."},
        ),
        ({**RUST, **GO}, {**RUST_CHECKS, "build:go": GO_CHECKS["build"], "test:go": GO_CHECKS["test"]}),
        ({**RUST, **CLIPPY}, {**RUST_CHECKS, "format:rust": "cargo fmt --check"}),
        (
            {**RUST, **CLIPPY, "rust-toolchain": "1.80.0"},
            {**RUST_CHECKS, "format:rust": "cargo fmt --check", "lint": "cargo clippy -- -D warnings"},
        ),
    ],
)
def test_the_checks(machine, files, checks):
    assert machine.checks(files) == checks


@pytest.mark.parametrize(
    "files",
    [
        {"go.mod": ""},
        {"Cargo.toml": "", "src/main.rs": "fn main() {}"},
        {"package.json": package(lint="eslint", test="jest")},
    ],
)
def test_a_project_without_tests_is_told_so_and_keeps_the_command_for_later_ones(machine, files):
    detection = machine.detect(files)
    assert detection.unverified[0].startswith("No tests were found")
    assert detection.config.test_command and detection.config.allow_no_tests


def test_an_empty_run_is_not_allowed_where_it_is_all_or_where_there_are_tests(machine):
    assert not machine.detect({"pytest.ini": ""}).config.allow_no_tests
    config = machine.detect({"go.mod": "", **PYTEST}).config
    assert (config.allow_no_tests, [check.name for check in config.checks]) == (False, ["build:go"])


def test_what_ci_runs_besides_is_listed_with_the_reason(machine):
    steps = [
        {"uses": "actions/checkout@v4"},
        "npm ci\nfor i in 1 2; do echo hello; break; done",
        "npm run test -- --coverage",
        "npm run tidy",
        "npm run e2e -- --shard ${{ matrix.shard }}",
        "./deploy.sh",
        {"uses": "golangci/golangci-lint-action@v6"},
        {"run": "npm run audit", "continue-on-error": "true"},
    ]
    files = {"package.json": package(test="jest", tidy="eslint --fix"), "a.test.js": "", **hooks("typos")}
    assert machine.detect({**files, **workflow(*steps)}, fresh=True).left_out == {
        "npm run tidy": "`eslint --fix` rewrites sources",
        "npm run e2e -- --shard ${{ matrix.shard }}": "it uses CI's variables",
        "./deploy.sh": "arios doesn't know it to be a check",
        "npm run audit": "CI lets it fail",
        "golangci/golangci-lint-action": "it is an action, which only CI can run",
        "the pre-commit hooks typos": "pre-commit installs them for itself, and lets them rewrite files",
    }


KEYS = {
    "pyproject.toml": """project.name project.dependencies project.optional-dependencies.test dependency-groups.dev
        tool.uv.default-groups tool.uv.dev-dependencies tool.poetry.dependencies tool.poetry.group.a.dependencies
        tool.poetry.extras.a tool.pdm.scripts.a tool.pdm.dev-dependencies.a tool.hatch.envs.a.matrix tool.mypy.files
        tool.hatch.envs.a.scripts.a tool.hatch.envs.a.features tool.tox.env_list tool.tox.env_run_base.commands
        tool.tox.env.a.deps tool.tox.env.a.set_env tool.tox.legacy_tox_ini tool.ruff.fix""",
    "package.json": "name workspaces.packages scripts.test scripts.lint dependencies.a packageManager bin",
    ".github/workflows/ci.yml": "on.push jobs.a.steps jobs.a.env.A jobs.a.defaults.run.shell jobs.a.runs-on env",
    ".gitlab-ci.yml": "a.script a.variables.A services",
    ".pre-commit-config.yaml": "repos",
}
WORDS = ["pytest", "ruff check '", "-r", "{", "", "npm run test", "a[", "cd /", "python", "mypy $(", "\n", "../.."]


def odd_value(chance, depth=2):
    kind = chance.randrange(6 if depth else 3)
    if kind < 3:
        return chance.choice([*WORDS, 3, True])
    values = [odd_value(chance, depth - 1) for _ in range(chance.randrange(3))]
    return values if kind < 5 else dict(zip(chance.sample(["run", "hooks", "id", "cmd"], 2), values, strict=False))


def test_no_value_of_the_wrong_kind_crashes_detection(machine):
    machine.install("uv", "tox")
    chance = random.Random(7)
    for _ in range(40):
        files = {**PYTEST, chance.choice(["uv.lock", "setup.py"]): ""}
        for name, paths in KEYS.items():
            document = {"on": "push"}
            for path in paths.split():
                *tables, key = path.split(".")[: chance.choice([2, 9, 9, 9])]
                inner = document
                for each in tables:
                    inner[each] = inner[each] if isinstance(inner.get(each), dict) else {}
                    inner = inner[each]
                inner[key] = odd_value(chance)
            files[name] = tomli_w.dumps(document) if name.endswith(".toml") else json.dumps(document)
        assert machine.detect(files, fresh=True).config


def test_a_program_is_not_missing_if_the_makefile_puts_it_on_path(machine):
    assert "mocha is not installed" in machine.detect({"Makefile": "test:\n\tmocha\n"}).obstacle
    assert machine.detect({"Makefile": "export PATH := tools:$(PATH)\ntest:\n\tmocha\n"}).obstacle is None


def test_a_package_that_is_named_like_a_language_gets_a_check_of_its_own(machine):
    files = {"package.json": package({"workspaces": ["go"]}), "go/package.json": package(test="./run"), **GO}
    checks = machine.checks(files)
    assert {"npm test", GO_CHECKS["test"]} <= set(checks.values())


def test_only_a_checkpoint_for_a_fresh_clone_takes_in_inner_projects(machine):
    web = {"apps/my web/package.json": package({"dependencies": {"a": "1"}}, lint="eslint")}
    others = {"examples/a/go.mod": "", "node_modules/a/package.json": package(test="jest")}
    files = {"api/go.mod": "", "api/a_test.go": "", **web, **others}
    detection = machine.detect(files)
    assert (detection.config, detection.inner_projects) == (None, ["api", "apps/my web"])
    config = machine.detect(files, fresh=True).config
    assert config.stage_commands == {"setup": "(\ncd ./'apps/my web'\nnpm install --no-save\n)"}
    assert {check.name: check.cwd for check in config.checks} == {
        "build:api": "api",
        "test:api": "api",
        "lint:apps/my web": "apps/my web",
    }
    assert machine.checks({"Makefile": "test:\n\t./run\n"}, fresh=True) == {"test": "make test"}


def test_a_project_that_is_not_installed_is_told_how_to_install_it(machine):
    declared = {"devDependencies": {"vite": "1"}}
    files = {"package.json": package(declared, build="vite build"), "package-lock.json": ""}
    assert machine.detect(files).obstacle.endswith("Nothing else is left; run `npm ci`.")
    files = {"package.json": package(declared, test="./run"), "bun.lock": ""}
    assert machine.detect(files).obstacle.endswith("; install it, and run `bun install --frozen-lockfile`.")
