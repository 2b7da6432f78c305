"""What the reports of most test runners and analysers have in common, for those that have no format of their own."""
# ruff: noqa: RUF001  (the symbols are what the tools print)

import re
from itertools import takewhile

from arios.diagnosis.complaints import is_epilogue
from arios.diagnosis.formats.base import Format, Match, rule
from arios.diagnosis.formats.generic import located_category
from arios.diagnosis.paths import frame, frames_in
from arios.diagnosis.stacks import indent_of, message_of

_MOST_LINES = 60
_PASSAGE_LINES = 10
_PLACE = r"((?:/?[A-Za-z]:(?=[\\/]))?[\w.@+~/\\-]*\w\.[A-Za-z]\w{0,7})(?::\[?|\(| line )(\d+)"
_ANY_PLACE = rf"(?<![\w./\\:-]){_PLACE}"
_FILE_IN_A_FOLDER = r"(?<!\S)((?:[\w.@-]++/)++[\w.@-]+\.[a-z]\w{0,7})(?!\S)"
# A logger's level, or the symbol of a tree or a list.
_MARGIN = r"(?:\[\w{1,8}\] )?[^\n!-~]{0,12}"
_FAILED_TEST = (
    rf"{_MARGIN}(?:(?:FAILED  |\[ *FAIL(?:ED)? *\] |==> X |Test Failed |[✗✘✕×⨯] |[•●] (?=.* [>›] )"
    r"|\d{1,3}\) (?=\w)).*\w|.*\w (?:\*\*\* FAILED \*\*\*|\[E\]|\[FAIL(?:ED)?\]|\.\.\. FAILED)(?: \(.*\))?$"
    r"|\S+[:(]\d+\)?:.*\bFAIL(?:ED)?\b).*"
)
_UNINDENTED_DETAILS = r"\s*(?:FAILED  |• )|.*FAILED: *$"
_EVIDENCE = r"(?i)expect|assert|error|exception|actual|fail"


class UnknownRunners(Format):
    """These are guesses, so they count only where no format has read a failure."""

    precedence = 990

    @rule(
        ("FAIL", "==> X", "Test Failed", "✗", "✘", "✕", "×", "⨯", "•", "●", ") ", "[E]"),
        _FAILED_TEST,
        limit=_MOST_LINES,
    )
    def failed_test(self, match: Match) -> bool:
        heading = match[0][1:]
        details = self._details(heading)
        text = "\n".join([heading, *details])
        frames = frames_in(_ANY_PLACE, text)
        # Help texts and plans are numbered lists too.
        is_numbered = re.match(rf"{_MARGIN}\d+\) ", heading)
        if is_epilogue(heading) or (is_numbered and not (frames and re.search(_EVIDENCE, text))):
            return False
        lines = takewhile(lambda line: not re.match(r"\s*(?:at \S+:\d|#\d+ |[Ss]tack ?trace)", line), text.split("\n"))
        frames += frames_in(_FILE_IN_A_FOLDER, heading)
        self.report("test_failure", message_of(lines), frames, basis="guessed", blocking=False)
        return True

    @rule(("error", "❌"), rf"{_MARGIN}(?:(?<=❌) *|error (?:[-•] )?)(?=.*?{_ANY_PLACE}).*", limit=_MOST_LINES)
    def error_with_a_place(self, match: Match) -> None:
        message = match[0].strip()
        self.report(located_category(message), message, frames_in(_ANY_PLACE, message), basis="guessed")

    @rule("❌", r"❌ (\S+/[\w.-]+\.[a-z]+): (\w.*)", limit=_MOST_LINES)
    def failed_test_in_a_file(self, match: Match) -> None:
        message = message_of([match[2], *takewhile(str.strip, self.log.ahead(_PASSAGE_LINES))])
        self.report("test_failure", message, [frame(match[1])], basis="guessed", blocking=False)

    def _details(self, heading: str) -> list[str]:
        """Return the lines below a heading that belong to it, and leave them for other formats to read too."""
        details = []
        for line in filter(str.strip, self.log.ahead(2 * _PASSAGE_LINES)):
            is_outside = _depth(line) <= _depth(heading) and not re.match(_UNINDENTED_DETAILS, heading)
            if is_outside or re.match(rf"{_FAILED_TEST}|\s*[-=─]{{10}}", line):
                break
            details.append(re.sub(r"^\[\w{1,8}\] ", "", line))
        return details[:_PASSAGE_LINES]


def _depth(line: str) -> int:
    return indent_of(re.sub(r"^\[\w{1,8}\] ", "", line))
