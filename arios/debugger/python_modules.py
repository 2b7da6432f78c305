"""The project's Python files: their syntax trees, their module names, and what each defines."""

import ast
import posixpath
import re
from collections.abc import Callable, Collection, Iterator
from functools import cached_property, lru_cache
from itertools import accumulate

from arios.debugger.case import Case
from arios.project.tree import joined

Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
Placed = ast.expr | ast.stmt | ast.alias | ast.arg | ast.keyword | ast.ExceptHandler | ast.pattern


class Module:
    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self.text = text
        self._lines = re.findall(r"[^\r\n]*(?:\r\n|\r|\n|$)", text.removeprefix("\ufeff"))
        self._starts = list(accumulate(map(len, self._lines), initial=int(text.startswith("\ufeff"))))
        try:
            self.tree = ast.parse(_plain("".join(self._lines)))
            self.is_parsed = True
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            self.tree = ast.Module([], [])
            self.is_parsed = False

    @cached_property
    def nodes(self) -> list[ast.AST]:
        return list(ast.walk(self.tree))

    def span(self, node: Placed) -> tuple[int, int]:
        return self._offset(node.lineno, node.col_offset), self._offset(node.end_lineno or 1, node.end_col_offset or 0)

    @cached_property
    def names(self) -> set[str]:
        """What it binds at its top level, without what `import *` brings."""
        declared = {name for node in self.nodes if isinstance(node, ast.Global) for name in node.names}
        return declared | {name for node in in_scope(self.tree) if (name := bound_name(node))}

    @cached_property
    def is_dynamic(self) -> bool:
        """Whether it may have names that no statement shows."""
        makes_names = re.search(r"\b(?:globals|locals|vars)\(\)(?:\[|\.update)|\bexec\(|modules\[__name__", self.text)
        return not self.is_parsed or bool(makes_names) or "__getattr__" in self.names

    @property
    def is_open(self) -> bool:
        """Whether it may offer more than `names`."""
        return self.is_dynamic or "*" in self.names

    @cached_property
    def optional(self) -> set[ast.AST]:
        """Nodes whose failure the code expects, as around an import that only some versions have."""
        guarded: list[ast.AST] = []
        for node in self.nodes:
            if isinstance(node, ast.Try) and any(map(_catches_missing_name, node.handlers)):
                guarded += [*node.body, *node.handlers]
            elif isinstance(node, ast.If) and re.search(r"version|platform|PY\d|os\.name", ast.unparse(node.test)):
                guarded.append(node)
        return {inner for statement in guarded for inner in ast.walk(statement)}

    def _offset(self, line: int, column: int) -> int:
        """Return the offset in characters of a position of ast's, whose columns count bytes."""
        text = self._lines[line - 1]
        if not text.isascii():
            column = len(_plain(text).encode()[:column].decode(errors="ignore"))
        return self._starts[line - 1] + column


class Modules:
    def __init__(self, case: Case) -> None:
        self._tree = case.tree
        self._modules: dict[str, Module] = {}
        self.paths = case.tree.sources((".py",))
        packages = {posixpath.dirname(path) for path in self.paths if path.endswith("__init__.py")}
        parents = {posixpath.dirname(package) for package in packages if package}
        tops = {top for top in parents if not any(f"{top}/".startswith(f"{package}/") for package in packages)}
        given = [
            case.tree.relative(case.root / check.cwd / entry)
            for check in case.checks
            for entry in [".", "src", *check.variables.get("PYTHONPATH", "").split(":")]
        ]
        roots = [joined(root) for root in (".", "src", "lib", *given, *sorted(tops)) if root is not None]
        folders = filter(case.tree.is_folder, dict.fromkeys(roots))
        self._roots = [root for root in folders if not _is_off_the_path(case, root)]

    def __getitem__(self, path: str) -> Module:
        if path not in self._modules:
            self._modules[path] = Module(path, self._tree.exact_text(path))
        return self._modules[path]

    def roots(self, importer: str) -> list[str]:
        """Return the folders from which a file may import. A script, and a test under pytest, also sees its own."""
        folder = posixpath.dirname(importer)
        if folder in self._roots or self._tree.has(joined(folder, "__init__.py")):
            return self._roots
        return [*self._roots, folder]

    def stems(self, importer: str, name: str) -> list[str]:
        """Return the paths, without a suffix, that a module name may mean. A relative name starts with dots."""
        level = len(name) - len(name.lstrip("."))
        bases = [joined(posixpath.dirname(importer), *[".."] * (level - 1))] if level else self.roots(importer)
        return [joined(base, *name.split(".")) for base in bases]

    def resolve(self, importer: str, name: str, is_file: Callable[[str], bool] | None = None) -> str | None:
        candidates = (place for stem in self.stems(importer, name) for place in places(stem))
        return next(filter(is_file or self._tree.has, candidates), None)

    def is_namespace(self, importer: str, name: str, wanted: Collection[str] = ()) -> bool:
        """Say whether the name means a folder of modules, which needs no `__init__.py`.

        It doesn't if the `wanted` names are those of a file inside, which has moved into a folder of its own name.
        """
        folders = tuple(f"{stem}/" for stem in self.stems(importer, name))
        if not any(map(self._tree.is_folder, folders)):
            return False
        inside = [path for path in self.paths if path.startswith(folders)]
        members = {part.removesuffix(".py") for path in inside for part in path.split("/")}
        has_moved_in = wanted and members.isdisjoint(wanted) and any(self[path].names >= set(wanted) for path in inside)
        return bool(inside) and not has_moved_in


def _is_off_the_path(case: Case, root: str) -> bool:
    """Tell whether Python missed a module that lies in this folder, which then only looks like a root of imports."""
    if root in ("", *(joined(check.cwd) for check in case.checks)):
        return False
    is_given = any(root in check.variables.get("PYTHONPATH", "") for check in case.checks)
    if not is_given and _holds_only_unused_modules(case, root):
        return True
    missed = re.findall(r"No module named '(\w+)'", case.evidence)
    files = [place for name in missed for place in places(joined(root, name)) if case.tree.has(place)]
    arrivals = {new for old, new in case.history.renames.items() if not old.startswith(f"{root}/")}
    # A project that keeps its code in src is missed too, for as long as it isn't installed. An old move was meant.
    is_installable = root.endswith("src") and any(map(case.tree.has, ("pyproject.toml", "setup.py")))
    if is_installable:
        arrivals &= case.history.changed
    # An empty __init__.py is like no other file, so only a package's modules show that it has moved.
    packages = tuple(f"{joined(root, name)}/" for name in missed)
    has_moved_here = any(new in files or new.startswith(packages) for new in arrivals)
    return has_moved_here or (not is_installable and any(not file.endswith("__init__.py") for file in files))


def _holds_only_unused_modules(case: Case, root: str) -> bool:
    """Tell whether the folder has no package, and nothing imports any of its modules by the bare name."""
    sources = case.tree.sources((".py",))
    inside = [path.removeprefix(f"{root}/") for path in sources if path.startswith(f"{root}/")]
    if not inside or any("/" in path for path in inside):
        return False
    names = {path.removesuffix(".py") for path in inside}
    statement = re.compile(rf"(?m)^\s*(?:from|import) +(?:{'|'.join(map(re.escape, names))})\b")
    return not any(statement.search(case.tree.exact_text(path)) for path in case.tree.mentioning(names, sources))


@lru_cache(maxsize=1)
def modules_of(case: Case) -> Modules:
    """Return the case's modules. The rules share them, so that each file is parsed once."""
    return Modules(case)


def source_of(node: ast.ImportFrom, alias: ast.alias | None = None) -> str:
    """Return the module name after `from`. With `alias`, return the name of that submodule of it."""
    return "." * node.level + ".".join(filter(None, [node.module, alias.name if alias else None]))


def places(stem: str) -> list[str]:
    return [joined(stem, "__init__.py"), f"{stem}.py", f"{stem}.pyi", f"{stem}.pyx"]


def in_scope(scope: ast.AST) -> Iterator[ast.AST]:
    """Yield the nodes inside a module, class or function, but not those inside the classes and functions within."""
    pending = list(ast.iter_child_nodes(scope))
    while pending:
        node = pending.pop()
        yield node
        if not isinstance(node, Function | ast.ClassDef):
            pending += ast.iter_child_nodes(node)


def is_stored(node: ast.Name | ast.Attribute) -> bool:
    return isinstance(node.ctx, ast.Store)


def bound_name(node: ast.AST) -> str | None:
    if isinstance(node, ast.Name):
        return node.id if is_stored(node) else None
    if isinstance(node, ast.alias):
        return node.asname or node.name.partition(".")[0]
    if isinstance(node, ast.arg):
        return node.arg
    # Definitions, handlers, patterns and type parameters.
    name = getattr(node, "name", None) or getattr(node, "rest", None)
    return name if isinstance(name, str) else None


def _catches_missing_name(handler: ast.ExceptHandler) -> bool:
    return bool(handler.type and re.search(r"\b(?:Import|ModuleNotFound|Name)Error\b", ast.unparse(handler.type)))


def _plain(text: str) -> str:
    """Replace the bytes that weren't UTF-8, which ast refuses."""
    return text.encode(errors="replace").decode()
