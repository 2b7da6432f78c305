"""Writes items out for a prompt, under a size cap."""

from collections.abc import Iterable, Iterator

from arios.knowledge.items import FIX, SKILL, as_text, clip, learnings_of, trust_of
from arios.knowledge.store import Entry
from arios.process.redaction import Redactor
from arios.schema.protocol import Learning

_ITEM_BYTES = 3000
_SHOWN_LEARNINGS = 3
_SHOWN_ELSEWHERE = {"knowledge_id", "description", "action_sequence", "kb_learnings", "trust_score", FIX, SKILL}


def as_learnings(entries: Iterable[Entry], most_bytes: int, redactor: Redactor) -> list[Learning]:
    """As many of `entries` as fit, in order."""
    learnings = []
    for entry in entries:
        room = min(_ITEM_BYTES, most_bytes)
        if room < _ITEM_BYTES // 6:
            break
        text = "\n".join(_lines(entry._replace(item=redactor.document(entry.item)))).encode(errors="replace")
        if len(text) > room:
            text = text[: room - 3] + b"..."
        most_bytes -= len(text) + len(entry.id.encode())
        learnings.append(
            Learning(knowledge_id=entry.id, text=text.decode(errors="ignore"), trust_score=trust_of(entry.item))
        )
    return learnings


def _lines(entry: Entry) -> Iterator[str]:
    """In order of importance, since the end may be cut off."""
    item = entry.item
    yield clip(item["description"], 500)
    if (trust := trust_of(item)) < 1:
        yield f"Warning: trust {trust:.2f}. This has failed before; don't follow it blindly."
    if entry.is_untrusted:
        yield "Warning: imported, and not trusted here."
    learnings = [list(_learning_lines(learning)) for learning in reversed(learnings_of(item)[-_SHOWN_LEARNINGS:])]
    yield from learnings[0] if learnings else []
    # A runbook's text holds its actions, in their context.
    if entry.kind != "runbook" and (actions := item.get("action_sequence")):
        yield "Actions:"
        yield "\n".join(f"  - {as_text(action)}" for action in actions)[:1200]
    for lines in learnings[1:]:
        yield from lines
    for key, value in item.items():
        if value and key not in _SHOWN_ELSEWHERE:
            yield f"{key}: {as_text(value)[:_ITEM_BYTES]}"


def _learning_lines(learning: object) -> Iterator[str]:
    if not isinstance(learning, dict) or not learning.keys() & {"original_error", "recovery_approach"}:
        yield f"Learning: {clip(as_text(learning), 400)}"
        return
    action = learning.get("original_action")
    if isinstance(action, dict):
        action = action.get("run") or action
    yield f"Failed before: {clip(as_text(action or 'this item'), 200)}"
    for label, key, limit in [
        ("Task", "task", 120),
        ("Error", "original_error", 450),
        ("What worked", "recovery_approach", 400),
    ]:
        if learning.get(key):
            yield f"  {label}: {clip(as_text(learning[key]), limit)}"
    related = learning.get("related_docs")
    if isinstance(related, list) and not learning.get("recovery_approach"):
        for other in related[:3]:
            if isinstance(other, dict) and other.get("relevant"):
                yield f"  See also {other.get('knowledge_id')}: {clip(as_text(other.get('description')), 120)}"
