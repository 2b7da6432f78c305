"""Lines of unknown tools that look like errors. They count only in a log where nothing better was found."""

import re
from itertools import dropwhile, takewhile

from arios.diagnosis.causes import cause_of
from arios.diagnosis.formats.base import Format, Match, rule
from arios.diagnosis.paths import frame, frames_in
from arios.diagnosis.stacks import message_of, named_places
from arios.schema.results import Category

_MOST_LINES = 60
_ANNOUNCED_LINES = 5
_ERROR_WORD = r"(?i)\b(?:\w{0,40}error|fatal|fail(?:ed|ure)?|exception|expected|invalid|undefined|cannot)\b"
_PLACE = r"[ \t]*+(?:\[\w++\] )?(?=[\w./@+-]*+[:(]\[?\d)([\w./@+-]*\.[A-Za-z]\w{0,7})[:(]\[?(\d+)(?:[:,]\d+)?[)\]]?"
_CAUSES = ("lready in use", "EADDRINUSE", "ermission denied", "EACCES", "shared object file")


def located_category(text: str) -> Category:
    """Return the category of a message that follows a file and a line."""
    return cause_of(text, "syntax_error" if re.search("(?i)syntax error", text) else "unknown")


class Generic(Format):
    precedence = 1000

    @rule(":", rf"{_PLACE}(?::| -)? +(\S.*)", limit=_MOST_LINES)
    def located(self, match: Match) -> bool:
        text = match[3]
        if re.match(r"(?i)note\b|info\b|in ", text):
            return False
        is_warning = bool(re.match(r"(?i)\w{0,40}warn", text) or re.match(r"(?i)\s*\[(?:warn|info)", match[0]))
        # Without a column or a word of complaint, it may be a logger's prefix or a line from grep.
        if is_warning or re.search(_ERROR_WORD, text) or re.search(r"\d[:,]\d", match[0][: -len(text)]):
            text = self._completed(text)
            self.report(located_category(text), text, [frame(match[1], match[2])], warning=is_warning, basis="guessed")
            return True
        return False

    def _completed(self, line: str) -> str:
        """Add the lines that a heading such as "error:" announces."""
        if not re.search(r"(?::|: \[[\w-]+\])$", line):
            return line
        following = (text for text in self.log.ahead(_ANNOUNCED_LINES) if not re.fullmatch(r"(?:\[\w+\] )?[-=]+", text))
        passage = takewhile(str.strip, dropwhile(lambda text: not text.strip(), following))
        return message_of([line, *passage])

    # Each run in the chain quotes the one inside it, so this is found anywhere in a line.
    @rule("keeps calling itself", r".*?(arios keeps calling itself, .*? test runner).*", limit=1)
    def endless_nesting(self, match: Match) -> None:
        self.report("runtime_error", match[1], basis="guessed")

    @rule(_CAUSES, rf".*?(?:{'|'.join(_CAUSES)}).*", limit=_MOST_LINES)
    def known_cause(self, match: Match) -> None:
        self.report(cause_of(match[0], "unknown"), match[0], basis="guessed")

    @rule(
        ("rror", "ERROR", "atal", "FATAL", "FAIL", "Exception", "Segmentation", "Killed", "ssertion"),
        r" *+(?:[\w./-]++: )?\[?(?:[\w.]*+(?:(?<=Error)|(?<=Exception)|(?<=error))"
        r"|ERROR|FATAL|[Ff]atal(?: error)?|FAIL(?:ED)?)"
        r"(?:[:\]]|(?<=[A-Z]) ).*\w.*|(?:[^:\n]++: line \d+: +\d+ )?Segmentation fault.*|Killed$"
        r"|\S++ \S+:\d+: .*Assertion .* failed.*",
        limit=_MOST_LINES,
    )
    def complaint(self, match: Match) -> None:
        message = self._completed(match[0].strip())
        is_crash = re.search(r"Segmentation fault|^Killed|Assertion .* failed|^\w+Error", message)
        asserted = frames_in(r" ([\w./-]{1,200}\.\w{1,3}):(\d+): ", message)
        # Some compilers give the place a line of its own.
        asserted += frames_in(rf"^{_PLACE}:$", self.log.previous())
        category = cause_of(message, "runtime_error" if is_crash else "unknown")
        self.report(category, message, named_places(message) + asserted, basis="guessed")
