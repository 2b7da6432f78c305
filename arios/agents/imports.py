"""The files that a source file may import or use, guessed from its text."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

_SCRIPT_SUFFIXES = (".js", ".ts", ".tsx", ".jsx", ".mjs", ".cjs", ".mts", ".cts", ".vue", ".svelte")
_SCRIPT_IMPORT = re.compile(r"""\b(?:from|import|require)[ (]{0,3}['"]((?:\.|[@~]/)[^'"\n]{0,200})['"]""")
_PYTHON_FROM = re.compile(r"^[ \t]{0,40}from (\.{0,9})([\w.]{0,200}) import (\([^)]{0,2000}|[^\n]{0,500})", re.M)
_PYTHON_IMPORT = re.compile(r"^[ \t]{0,40}import ([\w., ]{1,200})", re.M)
_RUST_PATH = re.compile(r"\b(?:use \w{1,80}::|mod )(\w{1,80})")
_RUBY_IMPORT = re.compile(r"""require(?:_relative)? ['"]([\w./-]{1,200})""")
_MAIN = re.compile(r'"main"\s*:\s*"([^"]{1,200})"')
_QUOTED_FILE = re.compile(r"""['"]([\w./-]{1,200}\.[a-z]\w{0,4})['"]""")
_BARE_FILE = re.compile(r"(?<![\w./-])([\w./-]{1,200}\.[a-z]\w{0,4})\b")
_SHELL_SUFFIXES = ("", ".sh", ".bash", ".mk")


def imported_files(file: Path, text: str, project: Path) -> Iterator[Path]:
    """Candidates, likeliest first; most don't exist."""
    yield from _by_language(file, text, project)
    # Scripts that it runs, and data that it reads.
    named = _BARE_FILE if file.suffix in _SHELL_SUFFIXES or file.name == "package.json" else _QUOTED_FILE
    for name in dict.fromkeys(named.findall(text[:50_000])):
        yield from (file.parent / name, project / name)


def _by_language(file: Path, text: str, project: Path) -> Iterator[Path]:
    if file.suffix == ".py":
        yield from _python(file, text, project)
    elif file.suffix in _SCRIPT_SUFFIXES:
        for name in _SCRIPT_IMPORT.findall(text):
            yield from _script(file.parent / name if name[0] == "." else project / "src" / name[2:])
    elif file.name == "package.json":
        for name in _MAIN.findall(text):
            yield from _script(file.parent / name)
    elif file.suffix == ".rs":
        for folder in (file.parent, file.parent.parent / "src"):
            yield folder / "lib.rs"
            for name in _RUST_PATH.findall(text):
                yield from (folder / f"{name}.rs", folder / name / "mod.rs")
    elif file.name.endswith("_test.go"):
        yield file.with_name(file.name.removesuffix("_test.go") + ".go")
        yield from sorted(path for path in file.parent.glob("*.go") if not path.name.endswith("_test.go"))
    elif file.suffix in (".java", ".kt"):
        yield Path(re.sub(r"Tests?(\.\w+)$", r"\1", str(file).replace("/src/test/", "/src/main/")))
    elif file.suffix == ".rb":
        for name in _RUBY_IMPORT.findall(text):
            yield from (file.parent / f"{name}.rb", project / "lib" / f"{name}.rb")


def _script(target: Path) -> Iterator[Path]:
    yield target
    # TypeScript is imported by the name that it compiles to.
    stem = re.sub(r"\.[cm]?jsx?$", "", str(target))
    for suffix in _SCRIPT_SUFFIXES:
        yield from (Path(stem + suffix), target / f"index{suffix}")
    yield target / "package.json"


def _python(file: Path, text: str, project: Path) -> Iterator[Path]:
    roots = list(dict.fromkeys([project, project / "src", project / "lib", file.parent, file.parent.parent]))
    modules: list[tuple[list[Path], str]] = []
    for dots, module, names in _PYTHON_FROM.findall(text):
        bases = list(file.parents[len(dots) - 1 : len(dots)]) if dots else roots
        modules += [(bases, module), *((bases, f"{module}.{name}") for name in re.findall(r"\w+", names)[:30])]
    for names in _PYTHON_IMPORT.findall(text):
        modules += [(roots, name.split()[0]) for name in names.split(",") if name.strip()]
    for bases, module in modules:
        for base in bases:
            target = base.joinpath(*module.split("."))
            if os.path.isdir(target.parent):
                yield from (Path(f"{target}.py"), target / "__init__.py")
