"""gcc and clang, the linker, CMake and make."""

import re

from arios.diagnosis.causes import Categories, category_in, cause_of
from arios.diagnosis.formats.base import PATH, Format, Match, rule
from arios.diagnosis.paths import frame, frames_in
from arios.diagnosis.stacks import message_of
from arios.schema.results import Category

_SOURCE = rf"(?=[^:\n]*\.(?:c|h|cc|cpp|cxx|hh|hpp|hxx|m|mm|cu|S):)({PATH}):(\d+)(?::\d+)?"
_CATEGORIES: Categories = (
    ("missing_dependency", r"No such file or directory|file not found"),
    ("syntax_error", r"^expected |^stray |missing terminating|^unterminated|without a previous|extraneous closing"),
    (
        "type_error",
        r"incompatible|conflicting types|invalid (?:operands|conversion|type)|cannot (?:convert|initialize)|no member"
        r"|too (?:few|many) arguments|no match|without a cast|request for member|could not convert",
    ),
)


class Gcc(Format):
    tool = "gcc"
    precedence = 220

    @rule(" error: ", rf"{_SOURCE}: (?:fatal )?error: (.*)")
    def error(self, match: Match) -> None:
        category = category_in(_CATEGORIES, match[3], "build_error")
        self.report(category, match[3], [frame(match[1], match[2])], blocking=True)

    @rule("CMake Error", rf" *+CMake Error(?: (?:at|in) ({PATH})(?::(\d+))?(?: \(\w+\))?)?:(.*)")
    def cmake_error(self, match: Match) -> None:
        message = message_of([match[3], *self.log.take_indented()]) or match[0]
        callers = self.log.take_indented() if self.log.take(r"Call Stack ") else []
        frames = [frame(match[1], match[2]), *frames_in(rf"(?m)^ +({PATH}):(\d+) \(", "\n".join(callers))]
        is_missing = re.match("Could NOT find|.* package configuration file", message, re.DOTALL)
        self.report("missing_dependency" if is_missing else "config_error", message, frames, tool="cmake")

    @rule(": warning: ", rf"{_SOURCE}: warning: (.*)")
    def warning(self, match: Match) -> None:
        self.report("lint", match[3], [frame(match[1], match[2])], warning=True)

    @rule(
        (": undefined reference", ": multiple definition"),
        r"(?:\S*ld: )?(?:([^:\n]+):(?:(\d+):)?)?.*? ((?:undefined reference to|multiple definition of) .*)",
    )
    def unlinked(self, match: Match) -> None:
        is_source = re.search(r"\.(?:c|cc|cpp|cxx)$", match[1] or "")
        self.report("build_error", match[3], [frame(match[1], match[2])] if is_source else [], tool="ld")

    @rule(("ld: cannot find", "ld: library "), r"\S*ld: ((?:cannot find|library .*not found).*)")
    def missing_library(self, match: Match) -> None:
        self.report("missing_dependency", match[1], tool="ld")

    @rule(": error: ", r"(?:\S*[/-])?(?:ld\.\w+|lld|mold): error: (.*)")
    def linker_error(self, match: Match) -> None:
        self.report("build_error", match[1], tool="ld")

    @rule(" error: ", r"(?:gcc|g\+\+|cc|c\+\+|clang\+*|cc1\w*): (?:fatal )?error: (?!linker command)(.*)")
    def driver_error(self, match: Match) -> None:
        self.report("config_error" if "unrecognized" in match[1] else "build_error", match[1])

    @rule(": Entering directory", r"g?make(?:\[\d+\])?: Entering directory [`'](.*)'$")
    def make_folder(self, match: Match) -> None:
        self.evidence.paths.enter(match[1])

    @rule(": *** ", r"(?:g?make(?:\[\d+\])?|([^:\n]+):(\d+)): \*\*\* (?!Waiting)(.*)")
    def make_error(self, match: Match) -> None:
        if recipe := re.match(r"\[(?:([^:]+):(\d+): )?.*\] (.*)", match[3]):
            # The command that failed has usually said more.
            category: Category = "command_not_found" if recipe[3] == "Error 127" else "unknown"
            self.report(category, match[0], [frame(recipe[1], recipe[2])], tool="make", basis="guessed")
        elif match[1]:
            category = "syntax_error" if re.match("missing |unterminated|recipe comm", match[3]) else "config_error"
            self.report(category, match[3], [frame(match[1], match[2])], tool="make")
        else:
            self.report("build_error" if "needed by" in match[3] else "config_error", match[3], tool="make")

    @rule("make", r"g?make(?:\[\d+\])?: (\S+: (?:No such file or directory|Command not found|Permission denied))$")
    def make_command(self, match: Match) -> None:
        frames = frames_in(r"\*\*\* \[([^:]+):(\d+): ", self.log.peek())
        self.report(cause_of(match[1], "command_not_found"), match[1], frames, tool="make")
