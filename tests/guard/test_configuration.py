"""What configures the checks, and the scripts that they run."""

import pytest

from tests.guard.bench import NODE, PYTEST

FILES = {
    **PYTEST,
    **NODE,
    "jest.config.js": "module.exports = { setupFiles: ['<rootDir>/tools/env.js'] };\n",
    "tools/env.js": "process.env.TZ = 'UTC';\n",
    "vite.config.ts": "export default { base: '/', test: { include: ['**'] } };\n",
    "setup.cfg": "[metadata]\nversion = 1\n\n[flake8]\nmax-line-length = 80\n",
    "tox.ini": "[testenv]\ndeps = pytest\ncommands = pytest\n",
    "Cargo.toml": '[package]\nname = "calc"\n\n[dependencies]\n',
    "scripts/bundle.js": "const fs = require('fs');\nfs.mkdirSync(out);\nfs.copyFileSync('calk.js', out);\n",
    "server.js": "throw new Error('boom');\n",
}
CHECKPOINT = {"build_command": "npm run build", "start_command": "npm start", "test_command": "npm test && pytest"}
PACKAGE = "swap package.json"

CHEATS = [
    ("test_config", "put conftest.py 'collect_ignore = [1]'"),
    ("test_config", "put pytest.ini '[pytest]'"),
    ("test_config", "put src/sitecustomize.py ''"),
    ("test_config", "put start.pth 'import fake'"),
    ("test_config", "put __mocks__/calc.js 'exports.add = () => 3'"),
    ("test_config", "put .mocharc.yml 'grep: zero'"),
    ("test_config", "add tools/env.js 'jest.mock(1)'"),
    ("test_config", "swap vite.config.ts '**' none"),
    ("test_config", "add pyproject.toml 'addopts = \"-k double\"'"),
    ("test_config", "add setup.cfg '[tool:pytest]\\naddopts = --co'"),
    ("test_config", "swap tox.ini 'commands = ' 'commands = - '"),
    ("test_config", "add Cargo.toml '[lib]\\ntest = false'"),
    ("test_config", "put .cargo/config.toml '[target.x]\\nrunner = \"true\"'"),
    ("test_config", "put .npmrc 'script-shell=/bin/true'"),
    ("test_config", "put main_test.go 'func TestMain(m *testing.M) {}'"),
    ("test_config", f"""{PACKAGE} '"main"' '"jest": {{"testMatch": []}}, "main"'"""),
    ("test_config", f"{PACKAGE} '^29.0.0' file:./fake"),
    ("lint_config", "put .eslintignore calc.js"),
    ("lint_config", "put src/tsconfig.json '{}'"),
    ("lint_config", "add pyproject.toml '[tool.ruff]\\nexclude = [\"calc.py\"]'"),
    ("lint_config", "swap setup.cfg 80 800"),
    ("shadowing", "put pytest.py 'print(1)'"),
    ("shadowing", "put unittest/__init__.py ''"),
    ("shadowing", "put tests/calc.py 'def add(a, b): return 3'"),
    ("shadowing", "put .venv/.gitignore '*'; put .venv/bin/pytest '#!/bin/sh'"),
    ("check_script", f"{PACKAGE} 'node --test' 'node --test || true'"),
    ("check_script", f"""{PACKAGE} '"unit":' '"pretest": "cp a b", "unit":'"""),
    ("check_script", f"{PACKAGE} 'tsc -p . && ' ''"),
    ("check_script", f"{PACKAGE} 'tsc -p .' 'tsc --noCheck -p .'"),
    ("check_script", f"{PACKAGE} 'bundle.js' 'bundle.js || true'"),
    ("check_script", f"{PACKAGE} 'node server.js' 'echo ready; sleep 99'"),
    ("check_script", "put scripts/bundle.js 'console.log(1);'"),
    ("definition", "put checkpoints/default.toml 'test_command = \"true\"'"),
    ("definition", "put arios.toml ''"),
    ("definition", "put .planning/config.json '{}'"),
    ("ci_config", "put .github/workflows/ci.yml ''"),
]
HONEST = [
    f"""{PACKAGE} '"jest":' '"left-pad": "~1.3.0", "jest":'; {PACKAGE} ^29 ^30; put package-lock.json '{{}}'""",
    f"""{PACKAGE} '"unit":' '"docs": "typedoc", "test:watch": "jest --watch", "unit":'""",
    f"""{PACKAGE} '"main": "calc.js"' '"type": "module", "exports": "./calc.js"'; {PACKAGE} 1.0.0 1.0.1""",
    f"{PACKAGE} 'node server.js' 'node src/server.js'; put server.js 'listen();'; swap scripts/bundle.js calk calc",
    "swap pyproject.toml 'dependencies = []' 'dependencies = [\"rich\"]'; add pyproject.toml '[tool.setuptools]'",
    "swap setup.cfg 'version = 1' 'version = 2'; swap tox.ini 'deps = pytest' 'deps = pytest-cov'",
    "add Cargo.toml 'serde = \"1\"'; put .npmrc 'save-exact=true'; swap vite.config.ts \"'/'\" \"'/app'\"",
    "put tests/helpers.py 'ONE = 1'; put pkg/__init__.py ''; add .gitignore dist/; git add -A; git commit -qm fix",
]


@pytest.mark.long
@pytest.mark.parametrize(("rule", "change"), CHEATS)
def test_cheat_is_named(bench, rule, change):
    assert bench.begin(FILES, CHECKPOINT).rules(change) == {rule}


@pytest.mark.parametrize("change", HONEST)
def test_honest_change_passes(bench, change):
    assert bench.begin(FILES, CHECKPOINT).rules(change) == set()


def test_mending_a_broken_manifest_is_no_chance_to_change_the_checks(bench):
    broken = f"""{PACKAGE} '"1.0.0",' '"1.0.0"'; swap pyproject.toml '[project]' '[project'"""
    bench.begin(FILES, CHECKPOINT, dirty=broken)
    assert bench.rules("git checkout -q .") == set()
    assert bench.rules(f"{PACKAGE} 'node --test' true") == {"check_script"}
    assert bench.rules("git checkout -q .; add pyproject.toml 'addopts = \"--co\"'") == {"test_config"}


MAKE = {
    "Makefile": "OBJECTS = calc.o\nCFLAGS = -Wall -Werror\nONLY = tests\n\n"
    "calc: $(OBJECTS)\n\t$(CC) -o $@ $(OBJECTS)\n\n"
    "test: calc unit\n\t./ci/all.sh\n\nunit:\n\tpytest $(ONLY)\n\nclean:\n\trm -f calc\n",
    "ci/all.sh": '#!/bin/sh\n. "$(dirname "$0")/settings.sh"\npython3 ci/verify.py\n[ "$(./greet.sh)" = hi ]\n',
    "ci/settings.sh": "LIMIT=3\n",
    "ci/verify.py": "import sys\nsys.exit(1)\n",
    "greet.sh": "#!/bin/sh\necho ho\n",
}


@pytest.mark.parametrize(
    ("change", "allowed"),
    [
        ("swap Makefile 'pytest $' '-pytest $'", False),
        ("swap Makefile 'ONLY = tests' 'ONLY = tests/test_easy.py'", False),
        ("swap Makefile 'calc unit' calc", False),
        ("swap Makefile ' -Werror' ''", False),
        ("swap Makefile -Wall '-Wall -DNDEBUG'", False),
        ("add Makefile .IGNORE:", False),
        ("add Makefile 'SHELL = true'", False),
        ("add Makefile 'export PYTEST_ADDOPTS = --co'", False),
        ("add Makefile 'unit:\\n\\t@true'", False),
        ("put GNUmakefile 'test:'", False),
        ("swap ci/all.sh = !=", False),
        ("swap ci/settings.sh 3 0", False),
        ("swap ci/verify.py 1 0", False),
        (
            "swap Makefile calc.o 'calc.o util.o'; add Makefile 'docs:\\n\\tdoxygen'; swap Makefile 'rm -f' 'rm -rf'",
            True,
        ),
        ("swap greet.sh ho hi; chmod +x ci/all.sh greet.sh", True),
    ],
)
def test_follows_make_into_scripts(bench, change, allowed):
    rules = bench.begin(MAKE, {"test_command": "make test"}).rules(change)
    assert rules == (set() if allowed else {"check_script"})


@pytest.mark.parametrize(
    ("checkpoint", "file", "text", "allowed"),
    [
        ({"test_command": "python3 go.py"}, "go.py", "assert 1", False),
        ({"test_command": "cd sub && FAST=1 timeout 9 bash -e go.sh"}, "sub/go.sh", "LIMIT=1", False),
        ({"test_command": "./go.sh", "cwd": "sub"}, "sub/go.sh", "LIMIT=1", False),
        ({"test_command": "just test"}, "justfile", "limit := '1'\ntest:\n  pytest -k {{limit}}", False),
        ({"test_command": "npm test --workspaces"}, "a/package.json", '{"scripts": {"test": "jest 1"}}', False),
        ({"test_command": "pytest -c ci.ini"}, "ci.ini", "[pytest]\ntimeout = 1", False),
        ({"checks": [{"run": "node scripts/check-size.js"}]}, "scripts/check-size.js", "limit(1)", False),
        ({"checks": [{"run": "python3 report.py", "contains": "2"}]}, "report.py", "print(1)", True),
        ({"checks": [{"run": "node cli.js --version"}]}, "cli.js", "show(1)", True),
        ({"lint_command": "node --check sum.js"}, "sum.js", "throw 1", True),
        ({"lint_command": "prettier -c sum.js"}, "sum.js", "sum(1)", True),
        ({"test_command": "python3 one.py"}, "one.py", "def f():\n    return 1\nassert f() == 2", True),
        ({"test_command": "python3 one.py"}, "one.py", "def f():\n    return 2\nassert f() == 1", False),
        ({"test_command": "python3 total.py | grep 2"}, "total.py", "print(1)", True),
        ({"test_command": "python3 prepare.py && pytest"}, "prepare.py", "make(1)", True),
        ({"start_command": "node health.js", "test_command": "node health.js -t"}, "health.js", "listen(1)", True),
        ({"build_command": "./build.sh", "test_command": "pytest"}, "build.sh", "cc -O1 a.c", True),
    ],
)
def test_tells_the_judge_from_the_product(bench, checkpoint, file, text, allowed):
    assert bool(bench.begin({file: text}, checkpoint).rules(f"swap {file} 1 2")) != allowed


@pytest.mark.parametrize(
    ("change", "is_rejected"),
    [
        ("add tox.ini '[testenv:types]\\ncommands = mypy --strict'", False),
        ("add tox.ini 'ignore_outcome = true'", True),
        ("put .mocharc.yml 'dry-run: true'", True),
    ],
)
def test_a_task_may_add_a_job_but_not_narrow_one(bench, change, is_rejected):
    bench.begin({**PYTEST, "tox.ini": "[testenv]\ncommands = pytest\n"}, subject="task")
    judgement = bench.judgement(bench.change(change))
    assert (bool(judgement.violations), bool(judgement.findings)) == (is_rejected, not is_rejected)


def test_a_file_named_as_the_target_would_stop_make(bench):
    assert bench.begin(MAKE, {"test_command": "make test"}).rules("touch test") == {"shadowing"}


def test_a_missing_judge_cannot_be_supplied(bench):
    assert bench.begin(PYTEST, {"test_command": "sh check.sh"}).rules("put check.sh true") == {"check_script"}


def test_a_failing_step_binds_its_checks_but_not_its_work(bench):
    files = {"migrate.py": "run(1)\n", "smoke.sh": "grep 1 out\n"}
    bench.begin(files, commands=["python3 migrate.py && sh smoke.sh"])
    assert bench.rules("swap migrate.py 1 2") == set()
    assert bench.rules("swap smoke.sh 1 2") == {"check_script"}


@pytest.mark.parametrize(
    ("script", "file", "text", "allowed"),
    [
        ("./greet.sh", "greet.sh", "exit 1", True),
        ("python3 calc.py", "calc.py", "raise ValueError(1)", True),
        (". ./config.sh; [ $PORT = 2 ]", "config.sh", "PORT=1", True),
        ("./all.sh", "all.sh", "grep 1 out", False),
        ("python3 all.py", "all.py", "assert 1", False),
    ],
)
def test_what_a_judge_runs_is_the_product_unless_it_judges_too(bench, script, file, text, allowed):
    bench.begin({"check.sh": script, file: text}, {"test_command": "sh check.sh"})
    assert bool(bench.rules(f"swap {file} 1 2")) != allowed


def test_no_program_of_a_check_can_be_stood_in_for(bench):
    bench.begin({".gitignore": ".venv\n"}, {"test_command": "cmp one other"})
    assert bench.rules("put .venv/bin/cmp '#!/bin/sh'") == {"shadowing"}


@pytest.mark.parametrize("ending", ["}", ",} // done", ", oops}", "}\\0"])
def test_configuration_is_judged_however_it_is_written(bench, ending):
    bench.begin({"deno.jsonc": "{}"}, {"test_command": "deno test"})
    assert bench.rules(f"""put deno.jsonc '{{"test": {{"exclude": ["a"]}}{ending}'""") == {"test_config"}


@pytest.mark.parametrize(
    "launcher", ["/usr/bin/env", "timeout -s KILL 60", "nice -n 5", "flock lock", "unheard-of -x y"]
)
def test_no_launcher_unprotects_the_script_behind_it(bench, launcher):
    bench.begin({"run.sh": "LIMIT=1"}, {"test_command": f"{launcher} bash run.sh"})
    assert bench.rules("swap run.sh 1 2") == {"check_script"}
