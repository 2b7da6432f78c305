"""One PLAN.md, read into its parts."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from arios.importers.markdown_outline import read_outline
from arios.importers.planmd.front_matter import FrontMatter, names_in, split_front_matter, texts
from arios.importers.planmd.markup import Block, children, task_blocks, without
from arios.loading.documents import read_text
from arios.loading.problems import DocumentError, located, shorten, valid_unicode
from arios.schema.errors import InvalidInput
from arios.schema.plan import MAX_STEPS

_HONOURED = {"wave", "depends_on", "files_modified", "must_haves"}
_DESCRIPTIVE = {"id", "phase", "plan", "title", "name", "slug", "type", "domain", "tags", "requirements", "autonomous"}
_DESCRIPTIVE |= {"gap_closure", "status", "estimated_tasks", "description", "objective", "subsystem"}
_REMARKS = {"user_setup": "; do that set-up yourself before the run", "parallel_with": "; plans run one at a time"}
# How the author's own tool runs the plan and reports on it, which is arios's job here.
_FOR_ANOTHER_RUNNER = ("execution_context", "output")


@dataclass(frozen=True)
class Task:
    kind: str
    name: str
    text: str
    verify: str
    done: str
    files: list[str]

    @property
    def outcome(self) -> str:
        """What the task says of its end."""
        return f"{self.verify}\n{self.done}"


@dataclass(frozen=True)
class PlanFile:
    path: Path
    source: str
    title: str
    wave: int | None
    depends_on: list[str]
    depends_on_line: int | None
    files: list[str]
    must_haves: object
    context: str
    """All that the plan says besides its tasks."""
    verification: str
    tasks: list[Task]
    """A plan without tasks is one task."""
    warnings: list[str]

    @property
    def stem(self) -> str:
        return plan_stem(self.path.name) or valid_unicode(self.path.absolute().parent.name) or "plan"


def plan_stem(name: str) -> str:
    """Return "05-02" for 05-02-PLAN.md."""
    stem = re.sub(r"(?i)\.(?:md|markdown)$", "", valid_unicode(name))
    return re.sub(r"(?i)(?:^|-)PLAN(?=-\d|$)", "", stem).strip("-")


def read_plan_file(path: Path, source: str) -> PlanFile:
    text = read_text(path, source)
    try:
        matter, body = split_front_matter(text)
    except DocumentError as error:
        raise InvalidInput(located(source, error.message, error.line)) from None
    if not body.strip():
        raise InvalidInput(f"{source}: the plan is empty; describe the work in it, or remove the file")
    values = {_snake_case(key): value for key, value in matter.values.items()}
    lines = {_snake_case(key): line for key, line in matter.lines.items()}
    warnings = [located(source, message, lines.get(key)) for key, message in _key_warnings(matter, values)]
    blocks = task_blocks(body)
    if len(blocks) > MAX_STEPS:
        raise InvalidInput(f"{source}: has {len(blocks):,} tasks, past the limit of {MAX_STEPS:,} steps; split it up")
    warnings += [located(source, message, line) for line, message in _unclosed_tasks(blocks, text)]
    items = 0 if blocks or values.keys() & _HONOURED else sum(not box.is_ticked for box in read_outline(body).boxes)
    if items > 1:
        advice = f"`arios work {source}` does and verifies each alone"
        warnings.append(located(source, f"its {items} open checklist items go to one agent call; {advice}"))
    rest = re.sub(r"</?tasks>", "", without(body, blocks))
    sections = children(rest)
    context = without(rest, [section for section in sections if section.name in _FOR_ANOTHER_RUNNER])
    context = re.sub(r"\n{3,}", "\n\n", context).strip()
    verification = _joined(sections, "verification", "verify")
    files = [file for item in texts(values.get("files_modified")) for file in _file_names(item)]
    whole = Task(
        "auto", _title(values, body), context or body, verification, _joined(sections, "success_criteria"), files
    )
    return PlanFile(
        path=path,
        source=source,
        title=whole.name.removesuffix("</objective>"),
        wave=_wave(values),
        depends_on=names_in(values.get("depends_on")),
        depends_on_line=lines.get("depends_on"),
        files=files,
        must_haves=values.get("must_haves"),
        context=context if blocks else "",
        verification=verification if blocks else "",
        tasks=[_task(block) for block in blocks] or [whole],
        warnings=warnings,
    )


def _snake_case(key: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|-", "_", key).lower()


def _key_warnings(matter: FrontMatter, values: dict[str, object]) -> Iterator[tuple[str, str]]:
    """Yield each key of the front matter that is ignored, with the warning about it."""
    for key in matter.unreadable:
        yield _snake_case(key), f"`{shorten(key)}` in the front matter is not valid YAML, and is ignored"
    for key, value in values.items():
        if key not in _HONOURED | _DESCRIPTIVE and texts(value):
            yield key, f"`{shorten(key)}` is not honoured{_REMARKS.get(key, '')}"
    if (wave := texts(values.get("wave"))) and _wave(values) is None:
        yield "wave", f"`wave: {shorten(wave[0])}` is not a whole number, and is ignored"


def _wave(values: dict[str, object]) -> int | None:
    wave = next(iter(texts(values.get("wave"))), "")
    return int(wave) if re.fullmatch("[0-9]{1,6}", wave) else None


def _unclosed_tasks(blocks: list[Block], file_text: str) -> Iterator[tuple[int, str]]:
    """Yield the line of each, with the warning about it. The blocks lie in the end of the file's text."""
    line = 1
    counted_up_to = 0
    for number, block in enumerate(blocks, 1):
        if not block.is_closed:
            start = len(file_text) - len(block.text) + block.start
            line += file_text.count("\n", counted_up_to, start)
            counted_up_to = start
            yield line, f"task {number} has no </task>; it is read up to the next"


def _task(block: Block) -> Task:
    text = block.inner
    parts = children(text)
    name = next(filter(None, (_joined(parts, tag) for tag in ("name", "title", "decision", "what-built"))), "")
    # An <automated> block may stand outside any <verify>.
    strays = [text[part.start : part.end] for part in parts if part.name == "automated"]
    return Task(
        kind=(block.attribute("type") or _joined(parts, "type")).lower(),
        name=shorten(name or block.attribute("name") or block.attribute("title"), 200),
        text=text,
        verify="\n".join(filter(None, [_joined(parts, "verify", "verification"), *strays])),
        done=_joined(parts, "done", "acceptance_criteria"),
        files=_file_names(_joined(parts, "files")),
    )


def _joined(blocks: list[Block], *names: str) -> str:
    return "\n".join(block.inner for block in blocks if block.name in names)


def _title(values: dict[str, object], body: str) -> str:
    heading = re.search(r"<objective>\s*+(.+)", body) or re.search(r"(?m)^#++ +(.+)", body)
    return shorten(next(iter(texts(values.get("title"))), heading[1] if heading else ""), 200)


def _file_names(text: str) -> list[str]:
    """Read a list that is separated by lines or commas, with bullets, backticks and remarks such as "(new)"."""
    names: list[str] = []
    for item in re.split(r"\n|</?file>|,(?![^{},]{0,80}(?:,[^{},]{0,80}){0,8}\})", text):
        name = re.split(r"\s[(#\u2014\u2013-]", item.strip().removeprefix("- ").removeprefix("* "))[0].strip("`'\" \t")
        names += name.split() if all("." in word for word in name.split()) else [name]
    return [name.removeprefix("./") for name in names if name.lower() not in ("", "none", "n/a")]
