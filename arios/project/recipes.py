"""Makefiles and justfiles: what given targets run, and what decides how they run it."""

import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from arios.project.source import squeezed

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
JUSTFILES = ("justfile", "Justfile", ".justfile")

_VARIABLE = r"(?:(?:export|override)\s+)*([\w.-]+)\s*(?:[:?+!]|::)?=\s*(.*)"
_RULE = r"([^:#]+?)::?(?!=)\s*([^;]*)(?:;(.*))?"
_REFERENCE = r"(?<!\$)\$[({](?:call )?([\w.-]+)(?:[:,][^(){}]*)?[)}]|\{\{\s*([\w-]+)\s*\}\}"
_DIRECTIVE = r"(?:-?include|ifn?eq|ifn?def|else|endif|export|unexport|vpath|set|import|mod|alias)\b|\$\("
_COMPILES = r"(?:\$[({](?:CC|CXX|LD|AR|COMPILE\S*|LINK\S*)[)}]|(?:g?cc|g\+\+|c\+\+|clang\S*|ar|ld)\s)[^;&|]*"
_ALWAYS_IN_EFFECT = r"SHELL|\.SHELLFLAGS|MAKE|MAKEFLAGS|\.RECIPEPREFIX|\.DEFAULT_GOAL|\w*PATH|\w*_(?:ADD)?OPT\w*"
_SWITCHES = (".IGNORE", ".ONESHELL", ".DEFAULT", ".EXPORT_ALL_VARIABLES")
_DEFAULTS = {"MAKE": "make", "CC": "cc", "CXX": "c++", "CURDIR": ".", "PWD": "."}


@dataclass
class Rule:
    needs: list[str] = field(default_factory=list)
    recipe: list[str] = field(default_factory=list)


class Recipes:
    def __init__(self, path: str, text: str) -> None:
        self.rules: dict[str, Rule] = {}
        self.variables: dict[str, list[str]] = {}
        self.directives: list[str] = []
        self._is_just = posixpath.basename(path) in JUSTFILES
        self._current: list[Rule] = []
        text = re.sub(r"\\\n\s*", " ", text)
        for name, body in re.findall(r"^define\s+([\w.-]+)[^\n]*\n((?:(?!define\s).*\n)*?)endef", text, re.M):
            self.variables.setdefault(name, []).append(body)
            text = text.replace(body, "", 1)
        for line in text.splitlines():
            self._read(line)

    def _read(self, line: str) -> None:
        content = line.strip()
        if not content or content.startswith("#"):
            return
        if self._is_in_recipe(line):
            for rule in self._current:
                rule.recipe.append(content)
            return
        content = re.sub(r"\s+#.*", "", content)
        is_directive = re.match(_DIRECTIVE, content)
        # A rule may start like a directive, as `export: a` and `$(NAME): a` do.
        may_be_rule = not is_directive or ":" in content.replace(":=", "")
        if variable := re.fullmatch(_VARIABLE, content):
            self.variables.setdefault(variable[1], []).append(variable[2])
            if content.startswith("export"):
                self.directives.append(squeezed(content))
        elif may_be_rule and (head := re.fullmatch(_RULE, content)):
            self._begin_rule(*head.groups(""))
        elif is_directive:
            self.directives.append(squeezed(content))

    def _is_in_recipe(self, line: str) -> bool:
        if not self._current or line[0] not in " \t":
            return False
        # Spaces where Make wants a tab are a fault that a repair may put right.
        return line[0] == "\t" or self._is_just or not re.fullmatch(_VARIABLE, line.strip())

    def _begin_rule(self, targets: str, needs: str, command: str) -> None:
        names = [targets.split()[0].lstrip("@")] if self._is_just else self.expanded(targets).split()
        self._current = [self.rules.setdefault(name, Rule()) for name in names]
        for rule in self._current:
            rule.needs += needs.split()
            if command:
                rule.recipe.append(command.strip())

    def expanded(self, text: str) -> str:
        for _ in range(5):
            text = re.sub(_REFERENCE, self._value, text)[:100_000]
        return text

    def _value(self, reference: re.Match[str]) -> str:
        name = reference[1] or reference[2]
        if name not in self.variables:
            return _DEFAULTS.get(name, f"${name}")
        return " ".join(value.strip("\"'") if self._is_just else value for value in self.variables[name])

    def reached(self, targets: Iterable[str]) -> list[str]:
        """These targets and all that they need; "" is the default target."""
        first = next((name for name in self.rules if not name.startswith(".") and "%" not in name), "")
        default = self.variables.get(".DEFAULT_GOAL", [first])[-1]
        found = dict.fromkeys(target or default for target in targets)
        pending = list(found)
        while pending:
            for need in self.expanded(" ".join(self.rules.get(pending.pop(), Rule()).needs)).split():
                if need not in found:
                    found[need] = None
                    pending.append(need)
        return [*found, *(name for name in self.rules if "%" in name)]

    def script(self, target: str) -> str:
        """The recipe as shell text, each line in a shell of its own. A leading `-` ignores a failure."""
        lines = []
        for line in self.rules.get(target, Rule()).recipe:
            command = self.expanded(line).replace("$$", "$")
            bare = command.lstrip("@+- ")
            lines.append(f"{bare} || true" if "-" in command[: len(command) - len(bare)] else bare)
        return "\n".join(lines)

    def includes(self) -> list[str]:
        lines = [directive for directive in self.directives if re.match(r"-?include ", directive)]
        return [word for line in lines for word in self.expanded(line).split()[1:]]

    def switches(self) -> list[str]:
        """What changes how every recipe runs."""
        names = [name for name in self.variables if re.fullmatch(_ALWAYS_IN_EFFECT, name)]
        variables = [f"{name}={self.variables[name]}" for name in names]
        return [*self.directives, *sorted(variables), *(name for name in _SWITCHES if name in self.rules)]

    def judging(self, targets: Iterable[str]) -> dict[str, list[str]]:
        """By target, its commands other than compiling and linking, with the variables that they use."""
        view = {}
        for target in self.reached(targets):
            rule = self.rules.get(target, Rule())
            if lines := [line for line in rule.recipe if not _compiles(line)]:
                local = [word for word in rule.needs if "=" in word]
                view[target] = [squeezed(self.expanded(line)) for line in lines] + local
        return view

    def compiler_words(self, targets: Iterable[str]) -> set[str]:
        """The words that the compiler gets for these targets, with their prerequisites and the usual flags."""
        rules = [self.rules.get(target, Rule()) for target in self.reached(targets)]
        compiling = [line for rule in rules for line in rule.recipe if _compiles(line)]
        needs = [need for rule in rules for need in rule.needs]
        return set(self.expanded(" ".join([*compiling, *needs, "$(CFLAGS) $(CXXFLAGS) $(CPPFLAGS)"])).split())


def _compiles(line: str) -> bool:
    return bool(re.fullmatch(_COMPILES, line.lstrip("@")))
