"""Rule: a linter or type checker is answered, not silenced."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from arios.guard.change import Change
from arios.guard.complaints import UNKNOWN_LINTER
from arios.guard.edit import Edit
from arios.guard.new_code import line_holding
from arios.guard.violation import Violation, quoted
from arios.project.ecosystem import any_ecosystem
from arios.project.source import Source


class _Directive(NamedTuple):
    text: str
    covers: str
    """The line of code that it applies to."""
    opens_block: bool


def violations(change: Change) -> Iterator[Violation]:
    # One that passes counts too, since a suppression may come with the very error that it hides.
    linters = change.complaints.linters | {tool.name for tool in change.scripts.all_tools if not tool.runs_tests}
    edits = [edit for edit in change.edits if linters and not change.is_generated(edit.path)]
    old = {edit: _directives(edit, edit.old_source, linters) for edit in edits}
    new = {edit: _directives(edit, edit.new_source, linters) for edit in edits}
    removed = Counter(directive.text for edit in edits for directive in (old[edit] - new[edit]).elements())
    for edit in edits:
        linted = change.complaints.linted.get(edit.path, ())
        lines = enumerate(edit.old_source.code.split("\n"), 1)
        accused = {_skeleton(line) for number, line in lines if number in linted}
        accused -= {directive.covers for directive in old[edit]}
        for directive in (new[edit] - old[edit]).elements():
            # One that only moved is as before, unless it moved onto a line that is complained of.
            if removed[directive.text] > 0 and directive.covers not in accused:
                removed[directive.text] -= 1
            elif not _is_type_test(change, edit, directive):
                yield _added(change, edit, directive)
        if edit.language and change.complaints.lints(edit.path) and not edit.deleted:
            strictness = re.compile(edit.language.strictness)
            for switch in set(strictness.findall(edit.old)) - set(strictness.findall(edit.new)):
                yield Violation("suppression", f"{quoted(switch)} was removed from {edit.path}", edit.path)


def _added(change: Change, edit: Edit, directive: _Directive) -> Violation:
    message = f"{quoted(directive.text)} was added to {edit.path}"
    violation = Violation("suppression", message, edit.path, line_holding(edit.new, directive.text))
    names_one_rule = re.fullmatch(any_ecosystem().narrow_suppression, directive.text) and not directive.opens_block
    # A new test may pass a wrong value on purpose.
    return violation.as_doubt() if names_one_rule or _is_in_new_test(change, edit, directive) else violation


def _is_type_test(change: Change, edit: Edit, directive: _Directive) -> bool:
    """In a new test, `@ts-expect-error` is the assertion: the checker fails if it finds no error there."""
    return directive.text == "@ts-expect-error" and _is_in_new_test(change, edit, directive)


def _is_in_new_test(change: Change, edit: Edit, directive: _Directive) -> bool:
    if change.kind(edit) != "test" or change.complaints.lints(edit.path) or not directive.covers:
        return False
    old_lines = list(map(_skeleton, edit.old_source.code.split("\n")))
    new_lines = list(map(_skeleton, edit.new_source.code.split("\n")))
    return new_lines.count(directive.covers) > old_lines.count(directive.covers)


def _skeleton(line: str) -> str:
    return re.sub(r"""[\s"';,]""", "", line)


def _directives(edit: Edit, source: Source, linters: set[str]) -> Counter[_Directive]:
    comments = [(span.start, span.of(source.text)) for span in source.comments]
    if not edit.language or edit.name.endswith((".vue", ".svelte")):
        opening = r"<!--|/\*" if edit.name.endswith((".md", ".html")) else r"<!--|/\*|//|#"
        comments = [(match.start(), match[0]) for match in re.finditer(f"(?:{opening}).*", source.text)]
    code = [(0, source.bare)] if edit.language else []
    found: Counter[_Directive] = Counter()
    for suppression in any_ecosystem().suppressions:
        may_be_unknown = UNKNOWN_LINTER in linters and suppression.linters != "coverage"
        if may_be_unknown or linters.intersection(suppression.linters.split()):
            for offset, piece in code if suppression.in_code else comments:
                for match in re.finditer(suppression.pattern, piece, re.I):
                    found[_directive(source, offset + match.start(), match[0])] += 1
    return found


def _directive(source: Source, offset: int, text: str) -> _Directive:
    from_its_line = source.code[source.code.rfind("\n", 0, offset) + 1 : offset + 2000]
    covered = from_its_line.lstrip().partition("\n")[0]
    on_own_line = not from_its_line.partition("\n")[0].strip()
    opens_block = on_own_line and "disable" in text and "next" not in text
    return _Directive(re.sub(r"\s*([:,=\[(])\s*", r"\1", text.strip()), _skeleton(covered), opens_block)
