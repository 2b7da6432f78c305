"""The published packages, and how each becomes a project whose own tests pass."""

import hashlib
import json
import shutil
import subprocess
import sys
import tarfile
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import click


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    language: Literal["javascript", "python"]
    sha256: str
    sources: tuple[str, ...]
    test: str
    tools: tuple[str, ...] = ()
    """What its tests import, besides the runner."""

    def source_files(self, project: Path) -> list[Path]:
        return sorted(path for pattern in self.sources for path in project.glob(pattern))


_QS_TOOLS = (
    *("es-value-fixtures@1.4.2", "for-each@0.3.3", "has-override-mistake@1.0.1", "has-property-descriptors@1.0.2"),
    *("has-symbols@1.0.3", "iconv-lite@0.5.1", "mock-property@1.0.3", "object-inspect@1.13.2", "safer-buffer@2.1.2"),
)
PACKAGES = (
    Package(
        "fast-uri",
        "3.0.6",
        "javascript",
        "8c7120461dab066f21379551862b380fadb724ec90c4a149181079a05bf1e81c",
        ("index.js", "lib/*.js"),
        "tape 'test/*.test.js'",
        ("ajv@8.17.1", "uri-js@4.4.1"),
    ),
    Package(
        "cachetools",
        "5.5.0",
        "python",
        "2cc24fb4cbe39633fb7badd9db9ca6295d766d9c2995f245725a46715d050f2a",
        ("src/cachetools/*.py",),
        "PYTHONPATH=src python -m pytest tests",
    ),
    Package(
        "qs",
        "6.13.0",
        "javascript",
        "abffeabbdedc8e466c1bd75227e14ceb76e77f61be475dfcee0d3bbe6dd608fd",
        ("lib/*.js",),
        "tape 'test/*.js'",
        _QS_TOOLS,
    ),
    Package(
        "toolz",
        "1.0.0",
        "python",
        "2c86e3d9a04798ac556793bced838816296a2f085017664e4995cb40a1047a02",
        ("toolz/[a-z]*.py", "toolz/__init__.py", "toolz/curried/*.py"),
        "python -m pytest toolz/tests",
    ),
    Package(
        "shell-quote",
        "1.8.2",
        "javascript",
        "636555ce1352c29d5e0a8c47a0f0143cdfd0eab9a35e5d12ab2913a879341e0c",
        ("*.js",),
        "tape 'test/*.js'",
    ),
    Package(
        "semver",
        "3.0.2",
        "python",
        "6253adb39c70f6e51afed2fa7152bcd414c411286088fb4b9effb133885ab4cc",
        ("src/semver/*.py",),
        "PYTHONPATH=src python -m pytest -o addopts= tests",
    ),
)
_NODE_TOOLS = ("tape@5.9.0", "prettier@3.4.2")
_PYTHON_TOOLS = ("pytest==8.3.4", "ruff==0.8.4")


def prepared(package: Package, cache: Path) -> Path:
    """The package with its test tools installed, fetched on first use."""
    recipe = hashlib.sha256(repr((package, _NODE_TOOLS, _PYTHON_TOOLS, sys.version)).encode()).hexdigest()[:8]
    folder = cache / f"{package.name}-{package.version}-{recipe}"
    if not folder.exists():
        click.echo(f"Fetching {package.name} {package.version} ...", err=True)
        staging = cache / f"{folder.name}.partial"
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir(parents=True)
        project = _unpacked(package, staging)
        (project / ".gitignore").write_text("node_modules\n.venv\n__pycache__\n.*_cache\n")
        (_install_python if package.language == "python" else _install_node)(package, project)
        project.rename(folder)
        shutil.rmtree(staging)
    return folder


def run(folder: Path, *argv: str) -> None:
    try:
        done = subprocess.run(argv, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    except FileNotFoundError:
        raise click.ClickException(f"The benchmark needs {argv[0]}; install it and put it on PATH.") from None
    if done.returncode:
        raise click.ClickException(f"`{' '.join(argv)}` failed in {folder}:\n{(done.stdout + done.stderr)[-2000:]}")


def _unpacked(package: Package, staging: Path) -> Path:
    if package.language == "python":
        pinned = f"{package.name}=={package.version}"
        run(staging, sys.executable, "-m", "venv", "pip")
        run(staging, "pip/bin/python", "-m", "pip", "download", "--no-deps", "--no-binary", package.name, pinned)
    else:
        run(staging, "npm", "pack", f"{package.name}@{package.version}")
    archive = next(staging.glob("*gz"))
    if hashlib.sha256(archive.read_bytes()).hexdigest() != package.sha256:
        raise click.ClickException(f"{archive} is not the pinned archive; check which registry you are using.")
    with tarfile.open(archive) as contents:
        contents.extractall(staging / "unpacked", filter="data")
    return next((staging / "unpacked").iterdir())


def _install_node(package: Package, project: Path) -> None:
    """Its linters and release tools are left out, since they would take minutes to install."""
    manifest = json.loads((project / "package.json").read_text())
    manifest["scripts"] = {"test": package.test}
    manifest["devDependencies"] = dict(tool.split("@") for tool in (*_NODE_TOOLS, *package.tools))
    (project / "package.json").write_text(json.dumps(manifest, indent=2) + "\n")
    run(project, "npm", "install", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund")


def _install_python(package: Package, project: Path) -> None:
    (project / "requirements-test.txt").write_text("".join(f"{tool}\n" for tool in (*_PYTHON_TOOLS, *package.tools)))
    run(project, sys.executable, "-m", "venv", ".venv")
    run(project, ".venv/bin/python", "-m", "pip", "install", "-r", "requirements-test.txt")
