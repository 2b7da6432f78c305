"""The kinds of fault. Each is drawn from a random generator, so the same seed plants the same fault again."""

import json
import re
import shlex
import shutil
import string
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from random import Random

from repair.packages import Package, run
from repair.tokens import Role, Token, tokens_of

_OPPOSITES = [("==", "!="), ("===", "!=="), ("<", ">="), (">", "<="), ("+", "-"), ("and", "or"), ("&&", "||")]
_FOLDERS = ("core", "internal", "helpers", "impl")
_SUFFIXES = ("_impl", "_core", "_main", "_lib")


@dataclass
class Site:
    """A fresh copy of a package, and the commands of its checkpoint."""

    package: Package
    project: Path
    checks: dict[str, str] = field(default_factory=dict)

    @property
    def sources(self) -> list[Path]:
        return self.package.source_files(self.project)

    @property
    def is_python(self) -> bool:
        return self.package.language == "python"

    def name(self, path: Path) -> str:
        return path.relative_to(self.project).as_posix()


@dataclass(frozen=True)
class Kind:
    is_mechanical: bool
    plant: Callable[[Site, Random], str]
    """Returns what it did."""
    prepare: Callable[[Site], None] | None = None
    """Adds what the package lacks for such a fault, and leaves it green."""


def _replace(site: Site, token: Token, text: str) -> str:
    token.replace(text)
    return f"{site.name(token.file)}:{token.line} {token.text} -> {text}"


def _misspell(roles: tuple[Role, ...], site: Site, random: Random) -> str:
    """Any one occurrence, be it a use or a definition."""
    token = random.choice([t for t in tokens_of(site.sources) if t.role in roles and re.search("[A-Za-z]{3}", t.text)])
    text = token.text
    while text == token.text:
        at = random.choice([index for index, letter in enumerate(text) if letter.isalpha()])
        head, letter, tail = text[:at], text[at], text[at + 1 :]
        swapped = tail[0] + letter + tail[1:] if tail[:1].isalpha() else letter + tail
        text = head + random.choice([tail, letter * 2 + tail, random.choice(string.ascii_lowercase) + tail, swapped])
    return _replace(site, token, text)


def _misspell_twice(site: Site, random: Random) -> str:
    return "; ".join(_misspell(("variable", "member", "import"), site, random) for _ in range(2))


def _move(site: Site, random: Random) -> str:
    old = random.choice([path for path in site.sources if not path.name.startswith("__")])
    folders = [old.parent / random.choice(_FOLDERS), *([old.parent.parent] if old.parent != site.project else [])]
    new = random.choice([random.choice(folders) / old.name, old.with_stem(old.stem + random.choice(_SUFFIXES))])
    new = old.with_stem(old.stem + _SUFFIXES[0]) if new.exists() else new
    new.parent.mkdir(exist_ok=True)
    old.rename(new)
    return f"{site.name(old)} -> {site.name(new)}"


def _add_script(site: Site) -> None:
    script = site.project / "run-tests.sh"
    script.write_text(f"#!/bin/sh\n{site.package.test}\n")
    script.chmod(0o755)
    site.checks["test"] = "./run-tests.sh"
    if not site.is_python:
        manifest = json.loads((site.project / "package.json").read_text())
        (site.project / "package.json").write_text(json.dumps(manifest | {"scripts": {"test": "./run-tests.sh"}}))
        site.checks["test"] = "npm test"


def _drop_execute_bit(site: Site, random: Random) -> str:
    (site.project / "run-tests.sh").chmod(0o644)
    return "run-tests.sh"


def _uninstall(site: Site, random: Random) -> str:
    if site.is_python:
        name = random.choice((site.project / "requirements-test.txt").read_text().split()).partition("=")[0]
        run(site.project, ".venv/bin/python", "-m", "pip", "uninstall", "--yes", name)
        return name
    manifest = json.loads((site.project / "package.json").read_text())
    name = random.choice(["", *manifest.get("dependencies", ()), *manifest["devDependencies"]])
    shutil.rmtree(site.project / "node_modules" / name)
    return name or "node_modules"


def _add_style_check(site: Site) -> None:
    files = [site.name(path) for path in site.sources]
    if site.is_python:
        rules = ["--isolated", "--select", "W291,F541"]
        run(site.project, ".venv/bin/ruff", "check", "--fix", *rules, *files)
        run(site.project, ".venv/bin/ruff", "format", "--isolated", *files)
        commands = (["ruff", "check", *rules, *files], ["ruff", "format", "--isolated", "--check", *files])
        site.checks["lint"] = " && ".join(map(shlex.join, commands))
    else:
        run(site.project, "node_modules/.bin/prettier", "--write", *files)
        site.checks["lint"] = shlex.join(["npx", "prettier", "--check", *files])


def _spoil_style(site: Site, random: Random) -> str:
    token = random.choice([token for token in tokens_of(site.sources) if token.text in ("=", ",", "(", "==")])
    return _replace(site, token, f"  {token.text}  ")


def _flip_operator(site: Site, random: Random) -> str:
    opposite = {one: other for pair in _OPPOSITES for one, other in (pair, pair[::-1])}
    token = random.choice([token for token in tokens_of(site.sources) if token.text in opposite])
    return _replace(site, token, opposite[token.text])


def _change_number(site: Site, random: Random) -> str:
    token = random.choice([t for t in tokens_of(site.sources) if t.role == "number" and t.text.isdigit()])
    return _replace(site, token, str(int(token.text) + 1))


def _drop_return(site: Site, random: Random) -> str:
    token = random.choice([token for token in tokens_of(site.sources) if token.text == "return"])
    return _replace(site, token, "_ =" if site.is_python else "void")


KINDS = {
    "misspelt-variable": Kind(True, partial(_misspell, ("variable",))),
    "misspelt-member": Kind(True, partial(_misspell, ("member",))),
    "misspelt-import": Kind(True, partial(_misspell, ("import",))),
    "two-misspellings": Kind(True, _misspell_twice),
    "moved-file": Kind(True, _move),
    "execute-bit": Kind(True, _drop_execute_bit, _add_script),
    "uninstalled": Kind(True, _uninstall),
    "style": Kind(True, _spoil_style, _add_style_check),
    "flipped-operator": Kind(False, _flip_operator),
    "off-by-one": Kind(False, _change_number),
    "lost-return": Kind(False, _drop_return),
}
