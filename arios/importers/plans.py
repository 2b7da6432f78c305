"""Loads a plan of any format into the one plan model."""

import os
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, islice
from pathlib import Path

from arios.importers.step_list import as_native, is_step_list
from arios.loading.consistency import check_step_count, consistency_problems, with_warnings
from arios.loading.documents import Document, open_document
from arios.loading.problems import MOST_PROBLEMS, Problem, located, refuse, shorten, valid_unicode
from arios.loading.validation import try_document
from arios.project.manifests import table
from arios.schema.errors import InvalidInput
from arios.schema.plan import Plan

Check = Callable[[Plan], Iterable[Problem]]


def load_plan(path: str | Path, project: str | Path | None = None) -> Plan:
    """Load a plan. A relative `path`, like each step's `source`, starts at the project or else the current folder."""
    return load_checked_plan(path, Path(project or ""), [])


def load_checked_plan(path: str | Path, project: Path, checks: Sequence[Check]) -> Plan:
    """What `checks` find is refused together with the file's own problems."""
    project = project.absolute()
    path = _canonical(project / path, project)
    file = project / path
    if is_plan_md(file):
        from arios.importers.planmd.importer import import_plan_md

        return _check_by_step(import_plan_md(path, project), valid_unicode(str(path)), checks)
    return plan_from_document(open_document(file, valid_unicode(str(path))), valid_unicode(file.stem), checks)


def plan_from_data(data: object, source: str) -> Plan:
    """Make a plan from parsed JSON, with the same checks as for a file."""
    return plan_from_document(Document.of(data, source))


def check_plan(plan: Plan, checks: Sequence[Check] = ()) -> Plan:
    """Check a plan that was built in Python: refuse bad ids, jumps and sizes, and add warnings."""
    return _check_by_step(plan, f"plan `{plan.name}`", checks)


def is_plan_md(path: Path) -> bool:
    return path.suffix.lower() in (".md", ".markdown") or os.path.isdir(path)


def plan_from_document(document: Document, name: str = "plan", checks: Sequence[Check] = ()) -> Plan:
    data = document.data
    check_step_count(len(_written_steps(data)), document.problem)
    if isinstance(data, dict) and _is_workflow(data):
        from arios.importers.workflow import import_workflow

        workflow = import_workflow(document, name)
        check_step_count(sum(len(phase.steps) for phase in workflow.plan.phases), document.problem)
        document.refuse(map(workflow.as_written, _problems(workflow.plan, checks)))
        return with_warnings(workflow.plan)
    if isinstance(data, dict) and is_step_list(data):
        document = as_native(document, data)
    for step in _written_steps(document.data):
        if isinstance(step, dict):
            step["source"] = document.source
    if isinstance(document.data, dict):
        document.data.setdefault("name", name)
    plan, faults = try_document(Plan, document)
    if not plan:
        document.refuse([*faults, *_beside_faults(document, faults, checks)])
    assert plan
    document.refuse(_problems(plan, checks))
    return with_warnings(plan)


def _problems(plan: Plan, checks: Sequence[Check]) -> list[Problem]:
    """Wording a problem is slow, so no check is read further than could be shown."""
    found = (islice(check(plan), MOST_PROBLEMS + 1) for check in (consistency_problems, *checks))
    return list(chain.from_iterable(found))


def _beside_faults(document: Document, faults: list[Problem], checks: Sequence[Check]) -> list[Problem]:
    """What else is wrong with a plan whose keys or values are, leaving out what may only follow from those."""
    from arios.loading.salvage import salvaged_plan

    if not (plan := salvaged_plan(document, faults)):
        return []
    faulty = [document.written(fault.path or ()) for fault in faults]
    holding_a_fault = {path[:length] for path in faulty for length in range(len(path) + 1)}
    found = _problems(plan, checks)
    return [one for one in found if one.path is None or document.written(one.path) not in holding_a_fault]


def _canonical(path: Path, project: Path) -> Path:
    """Give the path one spelling, since resume and the journal recognise a plan by its steps' `source`."""
    if "\0" in str(path):
        raise InvalidInput("the plan's path holds a NUL character; remove it")
    if ".." in path.parts or not path.is_relative_to(project):
        project = Path(os.path.realpath(project))
        path = Path(os.path.normpath(Path(os.path.realpath(path.parent), path.name)))
    return path.relative_to(project) if path.is_relative_to(project) else path


def _is_workflow(data: dict[str, object]) -> bool:
    return isinstance(data.get("agents"), list) and "phases" not in data


def _check_by_step(plan: Plan, source: str, checks: Sequence[Check]) -> Plan:
    """Check a plan whose steps have no keys in any file, so that a problem names its step."""
    check_step_count(sum(len(phase.steps) for phase in plan.phases), lambda _, message: located(source, message))
    refuse(_by_step(plan, source, problem) for problem in _problems(plan, checks))
    return with_warnings(plan)


def _by_step(plan: Plan, source: str, problem: Problem) -> str:
    match problem.path:
        case None:
            return problem.message
        case ("phases", int(phase), "steps", int(number), *keys):
            step = plan.phases[phase].steps[number]
            return located(f"{step.source or source}: step `{shorten(step.id)}`", problem.message, path=tuple(keys))
        case ("phases", *_):
            return located(source, problem.message)
    return located(source, problem.message, path=problem.path)


def _written_steps(data: object) -> list[object]:
    return [step for phase in [data, *_list_under("phases", data)] for step in _list_under("steps", phase)]


def _list_under(key: str, data: object) -> list[object]:
    value = table(data).get(key)
    return value if isinstance(value, list) else []
