"""Items are plain JSON objects, so that what arios doesn't know about an imported one survives."""

import hashlib
import json
import re
import unicodedata
from collections.abc import Iterator
from typing import Any

Item = dict[str, Any]

FIX = "arios_fix"
SKILL = "arios_skill"
"""The keys under which an item carries a remembered fix or a verified plan."""

FULL_TRUST = 1.0
LEAST_TRUST = 0.5
TRUST_FACTOR = 0.95


def new_item(knowledge_id: str, description: str, actions: list[str], **more: object) -> Item:
    return with_defaults({"knowledge_id": knowledge_id, "description": description, "action_sequence": actions, **more})


def with_defaults(item: Item) -> Item:
    """`item` with every standard key, for readers. What is stored and exported has only the keys that it came with."""
    return item | {
        "action_sequence": item.get("action_sequence") or [],
        "kb_learnings": learnings_of(item),
        "trust_score": trust_of(item),
    }


def learnings_of(item: Item) -> list[Any]:
    return item.get("kb_learnings") or []


def trust_of(item: Item) -> float:
    trust: float | None = item.get("trust_score")
    return FULL_TRUST if trust is None else trust


def adjust_trust(item: Item, worked: bool) -> None:
    """A success takes back one failure. An item that was imported below the floor is not lifted to it by failing."""
    trust = trust_of(item)
    if worked:
        item["trust_score"] = min(FULL_TRUST, round(max(trust / TRUST_FACTOR, trust + 0.01), 12))
    else:
        item["trust_score"] = max(min(trust, LEAST_TRUST), round(trust * TRUST_FACTOR, 12))


def record_use(item: Item, key: str, worked: bool) -> None:
    """Keeps the record of the fix or skill under `key` current."""
    record = item[key]
    count = "successes" if worked else "failures"
    record[count] = record.get(count, 0) + 1
    record["failures_in_a_row"] = 0 if worked else record.get("failures_in_a_row", 0) + 1
    adjust_trust(item, worked)


def texts_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from texts_in(part)


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def clip(text: str, limit: int) -> str:
    """One line of valid Unicode that keeps both ends, since an error's cause may stand at either."""
    line = " ".join(text.encode(errors="replace").decode().split())
    if len(line) <= limit:
        return line
    head = limit * 2 // 3
    return f"{line[:head]} … {line[head + 3 - limit :]}"


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


def slug(text: str, limit: int = 40) -> str:
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).lower())
    return "-".join(words)[:limit].strip("-")


def make_id(kind: str, name: str, identity: object) -> str:
    """Readable, and the same on every machine, so that shared items merge."""
    return "-".join(filter(None, [kind, slug(name, 24), digest(identity)[:10]]))
