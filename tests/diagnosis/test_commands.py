import json

import pytest

from arios.diagnosis.reader import known_test_runner


@pytest.fixture
def folder(tmp_path):
    scripts = {"test": "npm run lint && npm run unit", "lint": "eslint .", "unit": "jest", "loop": "npm run loop"}
    (tmp_path / "package.json").write_text(json.dumps({"scripts": scripts}))
    (tmp_path / "web").mkdir()
    (tmp_path / "web/package.json").write_text('{"scripts": {"test": "node --import tsx --test"}}')
    (tmp_path / "broken").mkdir()
    (tmp_path / "broken/package.json").write_text("{")
    return tmp_path


@pytest.mark.parametrize(
    ("command", "runner"),
    [
        ("pytest -q tests -k 'a or (b)'", "pytest"),
        ("CI=1 '/my tools/python3.12' -u -m pytest 2>&1 | tee out.log", "pytest"),
        ("uv run --with pytest-cov pytest", "pytest"),
        ("coverage run -m unittest discover", "unittest"),
        ("# unit tests\nruff check .\ntimeout 60 .venv/bin/pytest", "pytest"),
        ("npx vitest run --reporter=verbose", "vitest"),
        ("yarn mocha", "mocha"),
        ("npm test -- --ci", "jest"),
        ("pnpm run unit", "jest"),
        ("cd web && npm t", "node-test"),
        ("bash -c 'cargo test --all'", "cargo"),
        ("go test ./...", "go"),
    ],
)
def test_runs(folder, command, runner):
    assert known_test_runner(command, folder) == runner


@pytest.mark.parametrize(
    "command",
    [
        "",
        "pytest --version",
        "pytest --collect-only",
        "echo pytest",
        "echo 'a; pytest'",
        "command -v pytest",
        "pip install pytest",
        "python -m pip install pytest",
        "uv run --with pytest python check.py",
        "python check.py -m pytest",
        "pytest > out.txt",
        "pytest &>/dev/null",
        "pytest | grep -c passed",
        "{ pytest; } > out.txt",
        "cat <<EOF\npytest\nEOF",
        "true || pytest",
        "if false; then\npytest\nfi",
        "pytest 'unclosed",
        "npm test -- --listTests",
        "npm test > log",
        "npm test --workspace web",
        "npm install jest",
        "yarn add jest",
        "npm run lint",
        "npm run loop",
        "cd broken && npm test",
        "node app.js --test",
        "mocha --reporter json",
        "vitest list",
        "cargo test --no-run",
        "go test -c",
    ],
)
def test_not_runs(folder, command):
    assert known_test_runner(command, folder) is None
