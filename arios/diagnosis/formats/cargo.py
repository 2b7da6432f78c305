"""cargo's own errors, and the diagnostics of rustc and Clippy."""

import re

from arios.diagnosis.causes import Categories, category_in, cause_of
from arios.diagnosis.formats.base import PATH, Format, Match, rule
from arios.diagnosis.paths import Frame, frame
from arios.diagnosis.stacks import last_match, message_of
from arios.schema.results import Category

_HEADING = r"(error|warning)(?:\[(E\d+)\])?: (.*)"
_CATEGORIES: Categories = (
    ("missing_dependency", r"^E0(?:463|583)|^E043[23].*(?:crate|cargo add)"),
    ("build_error", r"^E0(?:4\d\d|38\d|50\d|515|59[467]|716|106|373|601|603|616|624)"),
    ("syntax_error", r"^E07(?:58|6[2-6])"),
    ("type_error", r"^E\d"),
    ("lint", r"clippy|-D warnings|#\[(?:deny|forbid)\(|`-D "),
    ("syntax_error", r"^(?:expected|unexpected|unknown start|mismatched closing|unterminated|missing)|unclosed delim"),
)
_OWN_ERRORS: dict[str, Category] = {
    "no matching package|failed to (?:select a version|get `|load source)": "missing_dependency",
    "failed to (?:parse|load) manifest|could not find `Cargo.toml`|the lock file|no \\w+ target": "config_error",
    "no such command|linker `.*` not found": "command_not_found",
    "linking with|failed to run custom build": "build_error",
}


class Cargo(Format):
    tool = "cargo"
    precedence = 200

    @rule(("Compiling ", "Checking "), r" +(?:Compiling|Checking) \S+ v\d\S* \((/.*)\)$")
    def package(self, match: Match) -> None:
        self.evidence.paths.note_root(match[1])

    @rule("--> ", rf" *--> ({PATH}):(\d+):\d+$")
    def diagnostic(self, match: Match) -> bool:
        headings = (re.match(rf"{_HEADING}|note|help", line) for line in self.log.behind(4)[::-1])
        heading = next(filter(None, headings), None)
        if not heading or not heading[1]:
            return False
        body = self.log.take_while(r"[ \d]*+(?:[|=]|\.\.\.|:::)")
        notes = (re.search(r"\| [ |_]*+\^++ (.+)|= (?:help|note): (.+)", line) for line in body)
        self._diagnostic(heading, [note[1] or note[2] for note in notes if note], frame(match[1], match[2]))
        return True

    @rule(".rs:", rf"({PATH})(?<=\.rs):(\d+):\d+: ({_HEADING})")
    def short_diagnostic(self, match: Match) -> None:
        if heading := re.match(_HEADING, match[3]):
            self._diagnostic(heading, [], frame(match[1], match[2]))

    @rule("\nerror: ", rf"error: ((?:{'|'.join(_OWN_ERRORS)}).*)")
    def own_error(self, match: Match) -> None:
        lines = self.log.take_while(r"$|  |Caused by:")
        # A build script's output is pages of directives to cargo, and its error stream comes last.
        message = message_of([match[1], *lines[last_match("  --- stderr$", lines) + 1 :]])
        category = next(category for words, category in _OWN_ERRORS.items() if re.match(words, match[1]))
        self.report(cause_of(message, category), message)

    def _diagnostic(self, heading: Match, notes: list[str], place: Frame) -> None:
        message = message_of([f"{heading[2]}: {heading[3]}" if heading[2] else heading[3], *notes[:3]])
        text = " ".join([message.replace("\n", " "), *notes[3:]])
        category = category_in(_CATEGORIES, text, "build_error")
        if heading[1] == "warning" or (category == "build_error" and re.match("unused |.* is never ", message)):
            category = "lint"
        elif place.path.endswith(".toml"):
            category = "config_error"
        self.report(category, message, [place], warning=heading[1] == "warning", blocking=category != "lint")
