"""Finds the lines that most likely explain a failure, in output that no format reads."""

import re
from collections.abc import Sequence

_COMPLAINT = (
    r"(?i)(?<![\w/.-])(?:\w*(?:error|exception)s?|err|fail(?:s|ed|ing|ures?)?|fatal|panic|abort(?:ed|ing)?|denied"
    r"|refused|rejected|forbidden|unauthori[sz]ed|invalid|illegal|missing|unable|cannot|can't|couldn't|not|no such"
    r"|unknown|unexpected|expected|unresolved|undefined|unsupported|mismatch|must|exceed(?:s|ed)|timed out|killed"
    r"|violations?|vulnerabilit(?:y|ies))(?![\w/-]|\.\w)|[❌✗✘✖]"
)
_HARMLESS = (
    r"(?i)^\W*(?:npm )?(?:warn|info\b|notice\b|note\b|hint\b|debug\b|ok\b|pass|deprecat)|^\s*(?:[✓✔✅]|at \S|[+$] )"
    r"|\bwarning:|\b(?:0|no|without) (?:errors?|fail\w+|vulnerabilities|violations)|(?:errors|fail\w+)[:=] ?0\b"
    r"|^\s*\w+: 0$|^\W*(?:try|re-?run|run with|see|for (?:more|further))\b"
)
# What a launcher says when the program that it ran has failed, whatever the reason.
_EPILOGUE = (
    r"(?i)ELIFECYCLE|Lifecycle script|command failed|RUN_FIRST_FAIL|^\s*npm (?:error|ERR!)|make(?:\[\d+\])?: \*\*\* \["
    r"|non-zero exit|errors occurred!|error MSB(?:8066|3073|6006)"
    r"|exit(?:ed)? (?:with )?(?:code|status)\b|exited \(\d+\)|run failed: |^\s*Failed: +\S+#|^\W*BUILD FAIL"
    r"|marked build as failure|^Finished: FAILURE|^Done\. Your build|^info Visit|^(?:Cleaning up|\[command\])"
    # A count of failures names none of them.
    r"|^\W*(?:Found )?(?:\d+ [a-z()]+(?:[,;] ?| and |\W*$))+$|^\W*The following build commands failed"
)
_STRONG = r"(?i)\b(?:\w*(?:error|exception)|fail(?:ed|ure)?|fatal|panic)\b|[❌✗✘✖]"
_TELLING = r"(?i)cannot|can't|could ?n.t|unable|no such|not found|missing|denied|invalid|expected"
_PLACE = r"(?<![\w/.:-])[\w./-]*\w\.[a-z]\w{0,7}(?::| line )\d+|^\+\+\+ \S"  # the last is the heading of a diff
_SEARCHED_LINES = 40
_MOST_SEARCHED_LINES = 400
_LONGEST_GAP = 3
_MOST_LINES = 8
_LAST_LINES = 3
_LINES_BEFORE_A_PLACE = 4


def is_epilogue(line: str) -> bool:
    """Tell whether the line says only that a command failed."""
    return bool(re.search(_EPILOGUE, line))


def is_bare_epilogue(line: str) -> bool:
    """The same, of a line that the CI runner marked as an error. Some give the reason after the exit code."""
    return is_epilogue(line) and bool(re.search(r"\d\W*$", line))


def is_complaint(line: str) -> bool:
    return bool(re.search(_COMPLAINT, line)) and not re.search(_HARMLESS, line) and not is_epilogue(line)


def last_complaint(output: str, has_failed: bool = False) -> str:
    """Return the last passage that complains, from its first complaint on. A program says why just before it stops."""
    lines = _closing_lines(output)
    complaints = [index for index, line in enumerate(lines) if is_complaint(line)]
    if has_failed and not complaints:  # it went on after the failure
        lines = _closing_lines(output, _MOST_SEARCHED_LINES)
        complaints = [index for index, line in enumerate(lines) if is_complaint(line)]
    if not complaints:
        return ""
    passage = [complaints.pop()]
    while complaints and passage[0] - complaints[-1] <= _LONGEST_GAP:
        passage.insert(0, complaints.pop())
    # Words such as "not" also stand in a harmless line that merely comes before the error.
    start = next((index for index in passage if re.search(_STRONG, lines[index])), passage[0])
    start = passage[0] if re.search(_TELLING, lines[passage[0]]) else start
    return _joined(lines[start : start + _MOST_LINES])


def placed_passage(output: str) -> str:
    """Return the first paragraph that points into a file. An analyser may list its findings without complaining."""
    for paragraph in re.split(r"\n\s*\n", output):
        lines = [line for line in paragraph.split("\n") if line.strip()]
        for index, line in enumerate(lines):
            if re.search(_PLACE, line) and not re.search(_HARMLESS, line) and not is_epilogue(line):
                start = max(0, index - _LINES_BEFORE_A_PLACE)
                return _joined(lines[start : start + _MOST_LINES])
    return ""


def last_words(output: str) -> str:
    """Return the last lines of a program that is known to have failed, and that did not complain."""
    return _joined(_closing_lines(output)[-_LAST_LINES:])


def _closing_lines(output: str, count: int = _SEARCHED_LINES) -> list[str]:
    lines = output.split("\n")[-5 * count :]
    return [line for line in lines if re.search(r"\w", line) and not is_epilogue(line)][-count:]


def _joined(lines: Sequence[str]) -> str:
    return "\n".join(dict.fromkeys(line.strip() for line in lines))
