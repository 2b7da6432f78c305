"""Markdown runbooks and plain notes, as items."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from markdown_it import MarkdownIt
from markdown_it.token import Token

from arios.knowledge.base import KnowledgeBase
from arios.knowledge.items import Item, clip, digest, learnings_of, make_id, new_item, slug
from arios.knowledge.store import Entry, Store
from arios.loading.documents import SUFFIXES, display_path, read_text
from arios.schema.errors import InvalidInput

MOST_CHARACTERS = 1_000_000
MOST_SECTIONS = 5_000

_FRONT_MATTER = re.compile(r"\A---[ \t]*\n[\w-]+:.*?\n---[ \t]*\n", re.DOTALL)


@dataclass
class _Section:
    headings: list[str]
    """Its own, after those of the sections around it."""
    start: int
    end: int
    summary: str = ""
    actions: list[str] = field(default_factory=list)


def add_knowledge(knowledge: KnowledgeBase, runbooks: Sequence[Path], notes: Sequence[str]) -> list[Entry]:
    """Adds all or nothing. A runbook that was added before is brought up to date."""
    sources = {display_path(path.resolve()): path for path in runbooks}
    read = {source: _read(knowledge, path, source) for source, path in sources.items()}
    noted = [_note(knowledge.redactor.text(note)) for note in notes]
    store = knowledge.store
    with store.writing():
        added = [entry for source, items in read.items() for entry in _replace_runbook(store, source, items)]
        for item in noted:
            entry = store.get(item["knowledge_id"]) or Entry(item)
            store.put(entry)
            added.append(entry)
    return added


def _note(text: str) -> Item:
    text = text.encode(errors="replace").decode().strip()
    if not text:
        raise InvalidInput("the note is empty; give the text to remember")
    return new_item(make_id("note", text, text.split()), text, [])


def _read(knowledge: KnowledgeBase, path: Path, source: str) -> list[Item]:
    if path.suffix.lower() in SUFFIXES:
        raise InvalidInput(f"{source}: is not Markdown; for a catalog of items, use `arios knowledge import`")
    if len(text := read_text(path, source)) > MOST_CHARACTERS:
        raise InvalidInput(f"{source}: is longer than the {MOST_CHARACTERS:,} characters of a runbook; split it up")
    text = _FRONT_MATTER.sub("", knowledge.redactor.text(text), count=1)
    lines = text.split("\n")
    items: dict[str, Item] = {}
    for section in _sections(MarkdownIt().disable("inline").parse(text), len(lines)):
        if not (body := "\n".join(lines[section.start : section.end]).strip()):
            continue
        headings = section.headings or [path.stem]
        names = [f"{slug(path.stem)}-{slug(' '.join(headings[-depth:]), 60)}".strip("-") for depth in (1, 2)]
        name = next((name for name in names if name and name not in items), f"{names[0]}-{len(items) + 1}")
        description = clip(": ".join(filter(None, [" > ".join(headings), section.summary])), 400)
        items[name] = new_item(name, description, section.actions, text=body, doc_citation=f"{source}#{headings[-1]}")
        if len(items) > MOST_SECTIONS:
            raise InvalidInput(f"{source}: has more than {MOST_SECTIONS:,} sections; split it up")
    if not items:
        raise InvalidInput(f"{source}: holds no text to add; write something under a heading")
    return list(items.values())


def _sections(tokens: list[Token], line_count: int) -> Iterator[_Section]:
    section = _Section([], 0, line_count)
    open_headings: dict[str, str] = {}
    for previous, token in zip([Token("", "", 0), *tokens], tokens, strict=False):
        if previous.type == "heading_open" and previous.level == 0 and previous.map:
            section.end = previous.map[0]
            yield section
            open_headings = {tag: text for tag, text in open_headings.items() if tag < previous.tag}
            open_headings[previous.tag] = clip(token.content, 200)
            section = _Section(list(open_headings.values()), previous.map[1], line_count)
        elif token.type in ("fence", "code_block") and token.content.strip():
            section.actions.append(token.content.strip())
        elif token.type == "inline" and token.level > 2:
            section.actions.append(token.content)
        elif token.type == "inline":
            section.summary = section.summary or token.content
    yield section


def _replace_runbook(store: Store, source: str, items: list[Item]) -> Iterator[Entry]:
    """What was learned about a section outlives its rewriting, and even its removal."""
    former = {entry.id: entry for entry in store.entries("kind = 'runbook' AND lookup = ?", source)}
    for item in items:
        known = store.get(item["knowledge_id"])
        suffixed = f"{item['knowledge_id']}-{digest(source)[:6]}"
        if suffixed in former or (known and not str(known.item.get("doc_citation")).startswith(f"{source}#")):
            item["knowledge_id"] = suffixed
            known = store.get(suffixed)
        if known:
            item = known.item | {key: item[key] for key in ("description", "action_sequence", "text", "doc_citation")}
        entry = Entry(item, "runbook", source)
        store.put(entry)
        former.pop(entry.id, None)
        yield entry
    for entry in former.values():
        if not learnings_of(entry.item):
            store.delete("id = ?", entry.id)
