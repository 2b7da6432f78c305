"""A Python import whose module has moved, or is misspelt."""

import posixpath
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from functools import partial

from arios.debugger.case import Case, captured
from arios.debugger.moved_files import MissingFile, module_path
from arios.debugger.python_imports import Import, imports_of, rewritten
from arios.debugger.python_modules import modules_of, places
from arios.debugger.relocation import Relocation
from arios.debugger.repair import Edit, Repair
from arios.project.ecosystems.python_manifests import declared_packages
from arios.project.manifests import normalised
from arios.project.tree import joined

_UNRESOLVED = re.compile(r"""(?:No module named|cannot import name|for module named|Import) ['"]?([\w.]+)""")


def repairs(case: Case) -> Iterator[Repair]:
    return _PythonRelocation(case).repairs()


class _PythonRelocation(Relocation[Import]):
    noun = "module"

    def __init__(self, case: Case) -> None:
        super().__init__(case)
        self._modules = modules_of(case)
        self._reported = captured(_UNRESOLVED, case.evidence)

    def references(self) -> list[Import]:
        hints = {name.rpartition(".")[2] for name in self._reported}
        files = dict.fromkeys([*self.case.sources((".py",)), *self.tree.mentioning(hints, self._modules.paths)])
        imports = [each for file in files for each in imports_of(self._modules, file)]
        return [*imports, *_started_by_commands(self.case)]

    def places(self, each: Import, importer: str) -> list[str]:
        return [place for stem in self._modules.stems(importer, each.text) for place in places(stem)]

    def resolve(self, each: Import, importer: str, is_file: Callable[[str], bool]) -> str | None:
        return self._modules.resolve(importer, each.text, is_file)

    def is_reported(self, each: Import) -> bool:
        """Look for the module's full name, or after `from package import module` for its last part."""
        if each.taken_name in self._reported or (each.level and not each.file):
            return True
        if each.level:
            name = self._modules.stems(each.file, each.text)[0].replace("/", ".")
            return any(f".{reported}." in f".{name}." for reported in self._reported)
        return any(f"{each.text}.".startswith(f"{reported}.") for reported in self._reported)

    def is_broken(self, each: Import) -> bool:
        """Rule out a namespace package, a compiled module, an optional import and somebody else's package."""
        modules = self._modules
        top = each.name.partition(".")[0]
        stems = [stem for stem in modules.stems(each.file, each.text) if re.fullmatch(r"[\w/]+", stem)]
        is_compiled = any(any(self.tree.root.glob(f"{stem}.*so")) for stem in stems)
        if is_compiled or modules.is_namespace(each.file, each.text, each.used):
            return False
        is_in_project = each.level or modules.resolve(each.file, top)
        if top in sys.stdlib_module_names and not is_in_project:
            return False
        if self.case.history.renames.keys() & self.places(each, each.file):
            return each.level > 0 or not self._is_declared(top)
        is_ours = is_in_project or any(map(self.tree.is_folder, modules.stems(each.file, top)))
        is_optional = self.is_protected(each) or each.node in modules[each.file].optional
        if is_ours and (not is_optional or self.is_reported(each)):
            return True
        return top in self._reported and not self._is_declared(top)

    def missing_file(self, each: Import) -> MissingFile | None:
        wanted = [place for stem in self._likeliest_stems(each) for place in reversed(places(stem)[:2])]
        if self.case.history.is_ignored(wanted[0]):
            return None
        return MissingFile(each.file, wanted, self._modules.paths, partial(self._fits, each), self.is_reported(each))

    def usual_place(self, each: Import, target: str) -> str:
        stems = self._likeliest_stems(each)
        in_src = [stem for stem in stems if stem.startswith("src/")]
        has_src_layout = target.startswith("src/") and "src." not in each.name and not self._modules.resolve("", "src")
        if has_src_layout and in_src and self.tree.is_folder(posixpath.dirname(in_src[0])):
            stems = in_src
        return joined(stems[0], "__init__.py") if target.endswith("__init__.py") else f"{stems[0]}.py"

    def rewrite(self, targets: Mapping[Import, str], moves: Mapping[str, str]) -> dict[Import, list[Edit]]:
        return rewritten(self._modules, targets, moves)

    def also_expected(self, found: Mapping[Import, str]) -> dict[str, str]:
        """Count `package.module` in a test as an import, be it an attribute or the target of a patch."""
        tests = self.tree.within(filter(self.tree.is_protected, self._modules.paths)) if found else []
        targets = {self.expected(each, target): target for each, target in found.items()}
        expected = {}
        for place, target in targets.items():
            dotted = module_path(place).removeprefix("src/").replace("/", ".")
            lead = r"(?<![\w.])" if "." in dotted else r"""(?:patch|setattr|import_module)\(\s*['"]"""
            if any(re.search(rf"{lead}{re.escape(dotted)}\b", self.tree.exact_text(test)) for test in tests):
                expected[target] = place
        return expected

    def _fits(self, each: Import, path: str) -> bool | None:
        """Say whether the file offers the names that the import takes. Return None if that can't be told."""
        if not each.used:
            # With nothing to go by, this is more likely a misspelt function than a module.
            return None if each.taken_name in path else False
        module = self._modules[path]
        is_package = path.endswith("__init__.py") and "/" in path
        offered = {name for name in each.used if is_package and self._modules.resolve(path, f".{name}")}
        offered |= module.names & each.used
        if offered == each.used:
            return True
        return None if offered or module.is_open else False

    def _is_declared(self, package: str) -> bool:
        name = normalised(package)
        return bool({name, f"py{name}", f"python-{name}"} & declared_packages(self.tree, "").keys())

    def _likeliest_stems(self, each: Import) -> list[str]:
        def rank(stem: str) -> tuple[bool, bool]:
            folder = posixpath.dirname(stem)
            has_code = folder in map(posixpath.dirname, self._modules.paths)
            return not self.tree.is_folder(folder), not has_code or self.tree.is_test(f"{stem}.py")

        return sorted(self._modules.stems(each.file, each.text), key=rank)


def _started_by_commands(case: Case) -> Iterator[Import]:
    for call in case.failed_calls:
        for word in call.words:
            path = case.tree.relative(case.root / call.cwd / word) or ""
            if not re.fullmatch(r"[\w/]+\.py", path):
                continue
            # A missing file that nothing complains of may be the command's output.
            if case.tree.has(path) or re.search(rf"{re.escape(word)}\W.*No such file", case.evidence):
                yield Import("", "." + path.removesuffix(".py").replace("/", "."))
        if call.is_module and re.fullmatch(r"\w[\w.]*", call.words[0]):
            yield Import("", call.words[0])
