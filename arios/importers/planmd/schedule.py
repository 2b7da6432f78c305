"""Finds a folder's plans, and orders them by `depends_on`, then wave, then name."""

import heapq
import os
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from arios.importers.planmd.plan_file import PlanFile, plan_stem
from arios.loading.documents import list_folder
from arios.loading.problems import located, shorten, valid_unicode
from arios.schema.errors import InvalidInput

_PLAN_NAME = re.compile(r"(?:(?:.*-)?PLAN(?:-\d(?!.*(?:SUMMARY|CHECK)).*)?|(?:[\d.]+[a-z]?-)*(?i:plan))\.(?i:md)")
_PHASE_NAME = re.compile(r"(?:[A-Za-z]+-)?\d")
_NOTHING = {"none", "n/a", "-", "[]"}


@dataclass(frozen=True)
class Scheduled:
    id: str
    file: PlanFile
    folder: Path
    """The phase folder in whose turn it runs."""
    wave: int
    needs: list[str]
    """The ids of the plans that it depends on."""


def find_plan_files(folder: Path) -> list[Path]:
    """Return the plans of a phase folder, or of each phase folder in it."""
    own = _plans_in(folder)
    if not own and os.path.isdir(folder / "phases"):
        return find_plan_files(folder / "phases")
    inner = [path for path in list_folder(folder) if _PHASE_NAME.match(path.name) or not (own or path.name[0] == ".")]
    return [*own, *(plan for phase in sorted(inner, key=_natural) for plan in _plans_in(phase))]


def summary_path(plan: Path) -> Path:
    start, word, end = plan.stem.rpartition("PLAN") if "PLAN" in plan.stem else (plan.stem[:-4], "", "")
    return plan.with_name(f"{start}SUMMARY{end if word else ''}.md")


def schedule(files: list[PlanFile]) -> tuple[list[Scheduled], list[str]]:
    """Return the plans in the order that they run, and warnings. `files` are in the order of their names."""
    ids = _unique_ids(files)
    needs, warnings = _dependencies(files)
    folders = list(dict.fromkeys(file.path.parent for file in files))
    folder_numbers = {folder: number for number, folder in enumerate(folders)}
    sorter = TopologicalSorter(needs)
    try:
        sorter.prepare()
    except CycleError as error:
        cycle = list(reversed(error.args[1]))
        names = shorten(" -> ".join(ids[number] for number in cycle), 1000)
        message = f"`depends_on` forms a cycle, {names}; remove one of these dependencies"
        raise InvalidInput(_at_depends_on(files[cycle[0]], message)) from None
    turns: dict[int, tuple[int, int]] = {}
    ready: list[tuple[tuple[int, int], int]] = []
    ordered = []
    while sorter.is_active():
        for number in sorter.get_ready():
            file = files[number]
            earlier = [(turns[need][0], turns[need][1] + (file.wave is None)) for need in needs[number]]
            turns[number] = max([(folder_numbers[file.path.parent], 1 if file.wave is None else file.wave), *earlier])
            heapq.heappush(ready, (turns[number], number))
        (folder, wave), number = heapq.heappop(ready)
        needed = [ids[need] for need in needs[number]]
        ordered.append(Scheduled(ids[number], files[number], folders[folder], wave, needed))
        sorter.done(number)
    return ordered, warnings


def safe_id(name: str) -> str:
    return re.sub(r"[^\w.-]+", "-", valid_unicode(name)).encode()[:70].decode(errors="ignore")


def _plans_in(folder: Path) -> list[Path]:
    plans = (path for path in list_folder(folder) if _PLAN_NAME.fullmatch(path.name) and not path.name.startswith("."))
    return sorted((path for path in plans if not os.path.isdir(path)), key=_natural)


def _natural(path: Path) -> tuple[list[tuple[str, list[int]]], str]:
    """Return a key that orders 2 before 2.1 before 10."""
    parts = re.findall(r"([^0-9]*)([0-9]+(?:\.[0-9]+)*|$)", plan_stem(path.name))
    return [(text, [int(part) for part in number.split(".") if part]) for text, number in parts], path.name


def _unique_ids(files: list[PlanFile]) -> list[str]:
    stems = Counter(safe_id(file.stem) for file in files)
    seen: Counter[str] = Counter()
    ids = []
    for file in files:
        name = safe_id(file.stem)
        name = name if stems[name] == 1 else f"{safe_id(file.path.parent.name)}-{name}"
        seen[name] += 1
        ids.append(name if seen[name] == 1 else f"{name}~{seen[name]}")
    return ids


def _dependencies(files: list[PlanFile]) -> tuple[dict[int, list[int]], list[str]]:
    index = _Index(files)
    needs: dict[int, list[int]] = {number: [] for number in range(len(files))}
    warnings = []
    for number, file in enumerate(files):
        for name in dict.fromkeys(name for name in file.depends_on if name.lower() not in _NOTHING):
            found = index.find(name, number)
            needs[number] += found
            if not found:
                cause = f"depends on `{shorten(name)}`, which is not among the loaded plans"
                warnings.append(_at_depends_on(file, f"{cause}; make sure that it is done"))
    return needs, warnings


def _at_depends_on(file: PlanFile, message: str) -> str:
    return located(file.source, message, file.depends_on_line)


class _Index:
    """Authors name a plan as 05-02, "05-02-PLAN.md", 2, or by the start of a longer name."""

    def __init__(self, files: list[PlanFile]) -> None:
        self._files = files
        self._plans: dict[tuple[str, Path | None, tuple[str, ...]], list[int]] = defaultdict(list)
        for number, file in enumerate(files):
            own = _key(file.stem)
            phase = _phase_key(file.path.absolute().parent.name)
            has_phase = len(own) > 1 and (own[:1] == phase or own[1][:1].isdigit())
            full, short = (own, own[1:]) if has_phase else (phase + own, own)
            for place in (file.path.parent, None):
                self._plans["exact", place, full].append(number)
                for length in range(2, len(full)):
                    self._plans["loose", place, full[:length]].append(number)
            for length in range(1, len(short) + 1):
                kind = "exact" if length == len(short) else "loose"
                self._plans[kind, file.path.parent, short[:length]].append(number)

    def find(self, name: str, asker: int) -> list[int]:
        folder, _, last = name[:300].rstrip("/").rpartition("/")
        key = _key(plan_stem(last))
        here = self._files[asker].path.parent
        folder = folder.rpartition("/")[2]
        is_elsewhere = folder not in ("", ".", here.absolute().name)
        keys = [key, key[:2]] if len(key) > 2 and key[1][:1].isdigit() else [key]
        if is_elsewhere:
            keys = [_phase_key(folder) + key, *(each for each in keys if len(each) > 1)]
        for wanted in keys:
            for place in (None,) if is_elsewhere else (here, None):
                exact = self._plans.get(("exact", place, wanted), [])
                loose = self._plans.get(("loose", place, wanted), [])
                # Only a plan's own full name makes it depend on itself: a bare "05" in 05-05 means the phase.
                found = [n for n in exact or loose if n != asker or (exact and key == _key(self._files[n].stem))]
                if found:
                    return found
        return []


def _key(name: str) -> tuple[str, ...]:
    return tuple(re.sub(r"^0+(?=\d)", "", part) for part in re.split(r"[-_ ]+", name.lower())[:12])


def _phase_key(folder: str) -> tuple[str, ...]:
    return tuple(part for part in _key(folder) if part[:1].isdigit())[:1]
