"""Which scripts of a package.json are checks, and the package manager that runs them."""

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from arios.loading.documents import read_text
from arios.schema.errors import InvalidInput

_LOCK_FILES = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
    "npm-shrinkwrap.json": "npm",
}
# For each purpose, the first of these scripts that is safe.
_SCRIPTS = {
    "build": ("build",),
    "lint": ("lint", "lint:check", "lint:ci"),
    "typecheck": ("typecheck", "type-check", "check-types"),
    "test": ("test", "test:ci", "test:run", "test:unit"),
}
_WATCHES = re.compile(
    r"--watch(?:All|-all)?(?![\w-]|[= ]false)|\b(?:nodemon|tsc-watch|vitest (?:watch|dev)|cypress open)\b"
    r"|\b(?:tsc|mocha|ava|rollup|webpack|vitest|babel)\b[^&|;]{0,200} -c?w\b"
    r"|\b(?:vitest|playwright)\b[^&|;]{0,200} --ui\b"
)
_REWRITES = re.compile(
    r"--(?:fix|write|apply|apply-unsafe|update-?[sS]napshots?)(?![\w-]|[= ]false)|\bprettier\b[^&|;]{0,200} -w\b"
    r"|\b(?:jest|vitest)\b[^&|;]{0,200} (?:-u|--update)(?![\w-])"
)
# As `npm init` writes it, or as people reword it.
_PLACEHOLDER = re.compile(r"""(?i)(?:echo +["']?[\w :]{0,20}\bno (?:tests?|lint|build)\b[^&|;>]*(?:&& *exit \d+)?)?""")
_RUNS_SCRIPTS = re.compile(r"\b(?:npm|pnpm|yarn|bun|run-s|run-p|npm-run-all2?|concurrently)\b([^&|;]*)")


def node_commands(project: Path, folders: Sequence[Path]) -> dict[str, str]:
    if not os.path.isfile(project / "package.json"):
        return {}
    manager = _package_manager(folders)
    manifest = _manifest(project)
    if manifest is None:
        # A broken manifest is a failure to report and repair, not a project without checks.
        return {"test": _run(manager, "test")}
    written = manifest.get("scripts")
    scripts = (
        {name: text for name, text in written.items() if isinstance(text, str)} if isinstance(written, dict) else {}
    )
    commands = {}
    for purpose, names in _SCRIPTS.items():
        if name := next((name for name in names if _is_check(name, purpose, scripts)), None):
            commands[purpose] = _run(manager, name)
    if "test" not in commands and re.fullmatch(r"(?:jest|vitest|react-scripts test)\b[^&|;]*", scripts.get("test", "")):
        commands |= _without_watching(scripts["test"])
    return commands


def _without_watching(script: str) -> dict[str, str]:
    """node_modules/.bin is on PATH, so a runner that the script leaves watching can be called directly."""
    once = re.sub(r" (?:--watch(?:All)?(?:=true)?|-w|--ui|watch|dev)(?!\S)", "", script)
    return {} if _WATCHES.search(once) or _REWRITES.search(once) else {"test": once}


def _run(manager: str, script: str) -> str:
    # `bun test` is Bun's own runner, not the script.
    return f"{manager} test" if script == "test" and manager != "bun" else f"{manager} run {script}"


def _is_check(name: str, purpose: str, scripts: dict[str, str]) -> bool:
    if _PLACEHOLDER.fullmatch(scripts.get(name, "").strip()):
        return False
    texts = _reached(name, scripts)
    # A build writes by nature, and tests are worth running even behind a formatter.
    guarded = {"build": [], "test": [scripts[name]]}.get(purpose, texts)
    return not any(map(_WATCHES.search, texts)) and not any(map(_REWRITES.search, guarded))


def _reached(name: str, scripts: dict[str, str]) -> list[str]:
    """The text of a script, of its hooks, and of the scripts that these call."""
    reached: dict[str, str] = {}
    waiting = [name]
    while waiting:
        name = waiting.pop()
        if name in scripts and name not in reached:
            reached[name] = scripts[name]
            waiting += [f"pre{name}", f"post{name}"]
            for word in re.findall(r"[\w:*.-]+", " ".join(_RUNS_SCRIPTS.findall(scripts[name]))):
                prefix, star, _ = word.removeprefix(":").partition("*")
                waiting += [other for other in scripts if other.startswith(prefix)] if star and prefix else [prefix]
    return list(reached.values())


def _package_manager(folders: Sequence[Path]) -> str:
    for folder in folders:
        declared = str((_manifest(folder) or {}).get("packageManager")).partition("@")[0]
        if declared in _LOCK_FILES.values():
            return declared
        for name, manager in _LOCK_FILES.items():
            if os.path.isfile(folder / name):
                return manager
    return "npm"


def _manifest(folder: Path) -> dict[str, Any] | None:
    """Read as npm reads it: strict JSON, in which the last of two equal keys wins."""
    try:
        manifest = json.loads(read_text(folder / "package.json"))
    except (InvalidInput, ValueError, RecursionError):
        return None
    return manifest if isinstance(manifest, dict) else None
