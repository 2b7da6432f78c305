"""TeamCity's service messages, which PHPUnit and many other runners can print in place of their own report."""

import re

from arios.diagnosis.formats.base import EVERY, Format, Match, rule
from arios.diagnosis.stacks import js_frames, message_of
from arios.schema.results import Verdict

_ESCAPES = {"n": "\n", "r": ""}


class TeamCity(Format):
    """Other runners than PHPUnit may print their own report as well, so their messages count only without one."""

    precedence = 25

    def reset(self) -> None:
        self._suites: list[str] = []
        self._test = ""
        self._is_phpunit = False
        self._verdict: Verdict = "passed"

    @rule("##teamcity[", r"##teamcity\[testSuite(Started|Finished) (.*)", limit=EVERY)
    def suite(self, match: Match) -> None:
        if match[1] == "Started":
            self._suites.append(_attributes(match[2]).get("name", ""))
        else:
            del self._suites[-1:]

    @rule("##teamcity[", r"##teamcity\[testStarted (.*)", limit=EVERY)
    def started(self, match: Match) -> None:
        attributes = _attributes(match[1])
        # PHPUnit's hint ends in the id that its other reports give the test.
        hint = re.match(r"php_qn://.*?::\\?(.*)", attributes.get("locationHint", ""))
        self._test = hint[1] if hint else " > ".join([*self._suites, attributes.get("name", "")])
        self._is_phpunit = bool(hint)
        self._verdict = "passed"

    @rule("##teamcity[", r"##teamcity\[testFailed (.*)", limit=EVERY)
    def failed(self, match: Match) -> None:
        attributes = _attributes(match[1])
        compared = [f"{key}: {attributes[key]}" for key in ("expected", "actual") if key in attributes]
        message = message_of([attributes.get("message", ""), *compared])
        frames = js_frames(attributes.get("details", "").split("\n"))
        if self._is_phpunit:
            self.report_test(self._test, message, frames, tool="phpunit")
        else:
            self.report_test(self._test or attributes.get("name", ""), message, frames, basis="guessed")
        self._verdict = "failed"

    @rule("##teamcity[", r"##teamcity\[testIgnored ", limit=EVERY)
    def ignored(self, match: Match) -> None:
        self._verdict = "skipped"

    @rule("##teamcity[", r"##teamcity\[testFinished ", limit=EVERY)
    def finished(self, match: Match) -> None:
        if self._test and self._is_phpunit:
            self.evidence.record(self._test, self._verdict)
        self._test = ""


def _attributes(text: str) -> dict[str, str]:
    """Read `name='value'` pairs, in which a bar is the escape character. A long line may be cut in its last value."""
    pairs = re.findall(r"(\w++)='((?:[^|']|\|.)*+)", text)
    return {name: re.sub(r"\|(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), value) for name, value in pairs}
