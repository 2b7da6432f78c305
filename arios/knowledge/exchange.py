"""Import and export. Fixes and skills hold commands, so an import can make them run only if it is trusted."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from arios.knowledge.base import KnowledgeBase
from arios.knowledge.items import FIX, SKILL, Item, learnings_of, trust_of
from arios.knowledge.plans import task_key
from arios.knowledge.store import Entry

_COMMANDS = {FIX: "steps", SKILL: "plan"}
_TALLIES = ("successes", "failures", "failures_in_a_row")


@dataclass(frozen=True)
class Imported:
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    untrusted: int = 0
    """Fixes and skills that wait for an import with trust."""
    redacted: int = 0
    """Fixes and skills that held a secret, and so can never run."""


def export_items(knowledge: KnowledgeBase, kind: str | None = None) -> list[Item]:
    items = []
    for entry in knowledge.store.of_kind(kind):
        item = knowledge.redactor.document(entry.item)
        for key, commands in _COMMANDS.items():
            if entry.item.get(key) and item[key][commands] != entry.item[key][commands]:
                item[key]["replayable"] = False
        items.append(item)
    return items


def catalog_text(items: Sequence[Item]) -> str:
    """An item a line: small, and easy to compare between exports."""
    return "[" + ",".join(f"\n{json.dumps(item)}" for item in items) + "\n]\n"


def import_items(knowledge: KnowledgeBase, items: Sequence[Item], trust: bool) -> Imported:
    """Merges `items`, which `read_catalog` has checked, in one transaction."""
    counts: Counter[str] = Counter()
    with knowledge.store.writing():
        for item in items:
            known = knowledge.store.get(item["knowledge_id"])
            entry = _as_entry(item, trust)
            if known:
                entry = _merged(known, entry, trust)
            if entry != known:
                knowledge.store.put(entry)
                counts["updated" if known else "added"] += 1
            else:
                counts["unchanged"] += 1
            if entry.runnable is None and (key := _record_key(entry.item)):
                counts["untrusted" if entry.item[key].get("replayable", True) else "redacted"] += 1
    return Imported(**counts)


def _record_key(item: Item) -> str | None:
    return next((key for key in _COMMANDS if item.get(key)), None)


def _as_entry(item: Item, trust: bool) -> Entry:
    if not (key := _record_key(item)):
        return Entry(item)
    record = item[key]
    runnable = record[_COMMANDS[key]] if trust and record.get("replayable", True) else None
    if key == FIX:
        return Entry(item, "fix", record["signature"], runnable)
    return Entry(item, "skill", task_key(record["task"]), runnable)


def _merged(known: Entry, new: Entry, trust: bool) -> Entry:
    """The newcomer's fields win, but nothing that was learned here is lost, and nothing trusted is displaced."""
    if known.runnable is not None and (not trust or (new.runnable is None and new.kind != "note")):
        return known
    key = _record_key(new.item)
    # An item holds one record at most, and only one that came with this import may gain its trust.
    item = {name: value for name, value in known.item.items() if not key or name not in _COMMANDS} | new.item
    if not key and (known_key := _record_key(known.item)):
        item[known_key] = known.item[known_key]
    learnings, knows_more = _merged_learnings(learnings_of(known.item), learnings_of(new.item))
    if learnings:
        item["kb_learnings"] = learnings
    if key and _runs(known.item.get(key)) > _runs(item[key]) and _same_commands(known.item, item, key):
        item[key] = item[key] | {name: known.item[key].get(name, 0) for name in _TALLIES}
        knows_more = True
    if knows_more and trust_of(item) != trust_of(known.item):
        brings_news = any(learning not in learnings_of(known.item) for learning in learnings)
        item["trust_score"] = min(trust_of(item), trust_of(known.item)) if brings_news else trust_of(known.item)
    return (new if key else known)._replace(item=item)


def _same_commands(known: Item, new: Item, key: str) -> bool:
    return bool(known[key][_COMMANDS[key]] == new[key][_COMMANDS[key]])


def _runs(record: dict[str, Any] | None) -> int:
    return int(record.get("successes", 0) + record.get("failures", 0)) if record else 0


def _merged_learnings(known: list[Any], new: list[Any]) -> tuple[list[Any], bool]:
    """Both lists as one, and whether `known` held anything that `new` lacks."""
    merged = list(known)
    positions: dict[str, list[int]] = {}
    for position, learning in enumerate(known):
        positions.setdefault(_identity(learning), []).append(position)
    knows_more = False
    for learning in new:
        if not (matches := positions.get(_identity(learning))):
            merged.append(learning)
            continue
        position = matches.pop(0)
        if isinstance(learning, dict):
            merged[position] = _later(known[position], learning)
            knows_more = knows_more or merged[position] != learning
    return merged, knows_more or any(positions.values())


def _identity(learning: object) -> str:
    if isinstance(learning, dict) and learning.get("fingerprint"):
        learning = [learning["fingerprint"]]
    elif isinstance(learning, dict):
        learning = {key: value for key, value in learning.items() if key != "recovery_approach"}
    return json.dumps(learning, sort_keys=True)


def _later(known: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    later, earlier = (known, new) if str(known.get("timestamp")) > str(new.get("timestamp")) else (new, known)
    if earlier.get("recovery_approach") and not later.get("recovery_approach"):
        return later | {"recovery_approach": earlier["recovery_approach"]}
    return later
