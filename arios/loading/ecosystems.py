"""The commands that each ecosystem's files call for, by purpose. None of them watches, serves or rewrites sources."""

import os
import re
import shlex
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from arios.loading.documents import list_folder, read_document, read_text
from arios.loading.node_scripts import node_commands
from arios.schema.errors import InvalidInput

Commands = dict[str, str]

_PYTHON_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "pytest.ini", "requirements.txt")
_TEST_FILE = re.compile(r"test.*\.py|.*_test\.py")
_NOT_SOURCE = {"node_modules", "venv", "env", "build", "dist", "target", "site-packages", "__pycache__", "vendor"}
_MOST_FOLDERS = 2_000
_MOST_TESTS_READ = 20


def _python(project: Path, folders: Sequence[Path]) -> Commands:
    texts = {name: _lenient_text(project / name) for name in _PYTHON_MANIFESTS if os.path.isfile(project / name)}
    if not texts:
        return {}
    has_venv = any(os.path.exists(folder / ".venv/bin/python") for folder in folders)
    uses_uv = not has_venv and any(os.path.isfile(folder / "uv.lock") for folder in folders)
    # A virtual environment is first on every command's PATH.
    prefix = "uv run --frozen " if uses_uv else ""
    python = f"{prefix}python" if has_venv or uses_uv else "python3"
    tools = _tool_tables(project / "pyproject.toml")
    commands = {}
    if "ruff" in tools or any(os.path.isfile(project / name) for name in ("ruff.toml", ".ruff.toml")):
        commands["lint"] = f"{prefix}ruff check --no-fix ."
    mypy = str(tools["mypy"]) if "mypy" in tools else _mypy_section(project)
    if mypy is not None:
        names_its_files = re.search(r"(?m)(?:^|')(?:files|packages|modules)(?:':| *=)", mypy)
        commands["typecheck"] = f"{prefix}mypy" if names_its_files else f"{prefix}mypy ."
    if test := _python_tests(project, folders, texts):
        commands["test"] = f"{python} -m {test}"
    return commands


def _python_tests(project: Path, folders: Sequence[Path], manifests: dict[str, str]) -> str | None:
    tests = _test_files(project)
    is_configured = "pytest.ini" in manifests or any(
        re.search(r"(?m)^\[(tool[.:])?pytest", text) for text in manifests.values()
    )
    if not tests:
        return "pytest" if is_configured else None
    requirements = [
        _lenient_text(path) for path in list_folder(project) if re.fullmatch(r".*requirements.*\.txt", path.name)
    ]
    sources = [_lenient_text(path) for path in tests[:_MOST_TESTS_READ]]
    if (
        is_configured
        or any("pytest" in text for text in [*manifests.values(), *requirements, *sources])
        or any(os.path.exists(folder / ".venv/bin/pytest") for folder in folders)
        or any(os.path.exists(folder / "conftest.py") for folder in {project, *(test.parent for test in tests)})
        or any(re.search(r"(?m)^(async )?def test", source) for source in sources)
        or not any("TestCase" in source or "unittest" in source for source in sources)
        or not all(test.name.startswith("test") for test in tests)
    ):
        return "pytest"
    # unittest looks only inside packages, so it must be pointed at a plain folder.
    start = Path(os.path.commonpath([test.parent for test in tests]))
    while start != project and os.path.exists(start / "__init__.py"):
        start = start.parent
    below = {folder for test in tests for folder in test.parents if folder != start and folder.is_relative_to(start)}
    if not all(os.path.exists(folder / "__init__.py") for folder in below):
        return "pytest"
    return "unittest discover -v" + ("" if start == project else f" -s {shlex.quote(str(start.relative_to(project)))}")


def _test_files(project: Path) -> list[Path]:
    found = []
    for _, (folder, children, files) in zip(range(_MOST_FOLDERS), os.walk(project), strict=False):
        kept = (
            name for name in children if name not in _NOT_SOURCE and not name.startswith(".") and name.isprintable()
        )
        children[:] = (
            [] if "pyvenv.cfg" in files else sorted(kept, key=lambda name: (not name.startswith("test"), name))
        )
        found += [Path(folder, name) for name in sorted(files) if _TEST_FILE.fullmatch(name)]
    return found


def _tool_tables(pyproject: Path) -> dict[str, Any]:
    try:
        data = read_document(pyproject)
    except InvalidInput:
        return {}
    tools = data.get("tool") if isinstance(data, dict) else None
    return tools if isinstance(tools, dict) else {}


def _mypy_section(project: Path) -> str | None:
    for name in ("mypy.ini", ".mypy.ini", "setup.cfg"):
        _, found, rest = _lenient_text(project / name).partition("[mypy]")
        if found:
            return rest.partition("\n[")[0]
    return None


def _lenient_text(path: Path) -> str:
    """A file that can't be read is for the project's own tools to complain about."""
    try:
        return read_text(path)
    except InvalidInput:
        return ""


def _rust(project: Path, folders: Sequence[Path]) -> Commands:
    if not os.path.isfile(project / "Cargo.toml"):
        return {}
    scope = " --workspace" if re.search(r"(?m)^\[workspace\]", _lenient_text(project / "Cargo.toml")) else ""
    return {"build": f"cargo build{scope}", "test": f"cargo test{scope} --no-fail-fast"}


def _go(project: Path, folders: Sequence[Path]) -> Commands:
    if not os.path.isfile(project / "go.mod"):
        return {}
    # Without -o, a module of one main package would leave its program in the tree.
    return {"build": "go build -o /dev/null ./...", "test": "go test -v ./..."}


ECOSYSTEMS: dict[str, Callable[[Path, Sequence[Path]], Commands]] = {
    "node": node_commands,
    "python": _python,
    "rust": _rust,
    "go": _go,
}
