"""Refuses names that nothing defines: agents, tools, operations and template names."""

from collections.abc import Callable, Collection, Iterator
from itertools import chain

from arios.loading.problems import KeyPath, Problem, located, refuse, shorten, suggestion
from arios.loading.templates import KnownNames, TemplateError, identifier, template_names
from arios.schema.config import PRESETS, Settings
from arios.schema.plan import HUMAN, Plan, Step

DEFAULT_AGENT = "default"


def reference_problems(
    plan: Plan,
    settings: Settings,
    operations: Callable[[str], Collection[str] | None],
    tool_names: Callable[[], Collection[str]],
    variables: Collection[str],
) -> Iterator[Problem]:
    """`settings` are the run's, with the plan's merged in. `operations` gives None for an unknown tool."""
    templates = TemplateChecker([step.id for step in plan.iter_steps()], [*plan.vars, *variables])
    for path, message in _agent_problems(settings):
        yield _in_settings(plan, settings, path, message)
    for name in _agents_in_use(plan, settings):
        for message in templates.problems(settings.agents[name].prompt):
            yield _in_settings(plan, settings, ("agents", name, "prompt"), message)
    for path, step in steps_with_paths(plan):
        for keys, message in chain(
            _step_problems(step, settings, templates), _tool_problems(step, operations, tool_names)
        ):
            yield Problem((*path, *keys), message)


def check_agents(settings: Settings) -> None:
    """`agent`, the recovery ladder, the reviewer and each `use` must be known, and lead to a preset or a command."""
    refuse(located("", message, path=path) for path, message in _agent_problems(settings))


def steps_with_paths(plan: Plan) -> Iterator[tuple[KeyPath, Step]]:
    for phase_number, phase in enumerate(plan.phases):
        for number, step in enumerate(phase.steps):
            yield ("phases", phase_number, "steps", number), step


class TemplateChecker:
    def __init__(self, step_ids: Collection[str], variables: Collection[str]) -> None:
        self._step_ids = step_ids
        self._variables = variables
        self._known = KnownNames(step_ids, variables)
        self._output_names = set(map(identifier, step_ids))

    def problems(self, template: str | None) -> Iterator[str]:
        try:
            names = template_names(template or "")
        except TemplateError as error:
            yield str(error)
            return
        for name in names.bare:
            if name not in self._known:
                remedy = suggestion(name, self._known.candidates(name), f"pass --var {shorten(name)}=VALUE")
                yield f"unknown template name `{shorten(name)}`; {remedy}"
        for name in names.outputs:
            if identifier(name) not in self._output_names:
                yield f"`step_outputs.{shorten(name)}` names no step; {suggestion(name, self._step_ids, 'remove it')}"
        for name in names.variables:
            if identifier(name) not in map(identifier, self._variables):
                remedy = suggestion(name, self._variables, f"pass --var {shorten(name)}=VALUE")
                yield f"unknown variable `vars.{shorten(name)}`; {remedy}"


def _in_settings(plan: Plan, settings: Settings, path: KeyPath, message: str) -> Problem:
    """A setting may also come from arios.toml or from a flag, and then has no place in the plan."""

    def value(holder: object) -> object:
        for key in map(str, path):
            holder = holder.get(key) if isinstance(holder, dict) else getattr(holder, key, None)
        return holder

    is_the_plans = path[0] in plan.model_fields_set and value(plan) == value(settings)
    return Problem(path, message) if is_the_plans else Problem(None, located("", message, path=path))


def _step_problems(step: Step, settings: Settings, templates: TemplateChecker) -> Iterator[tuple[KeyPath, str]]:
    if step.agent:
        yield from ((("agent",), problem) for problem in _unknown_agent(step.agent, settings))
    if step.input:
        yield from ((("input",), problem) for problem in templates.problems(step.input))
    if not step.on_failure:
        return
    if (helper := step.on_failure.escalate_to) and helper != HUMAN:
        path = ("on_failure", "escalate_to")
        yield from ((path, problem) for problem in _unknown_agent(helper, settings))
        if not step.agent:
            yield path, 'only an agent step can be handed to another agent; use escalate_to = "human" or `loop_back`'
    for problem in templates.problems(step.on_failure.feedback_template):
        yield ("on_failure", "feedback_template"), problem


def _tool_problems(
    step: Step, operations: Callable[[str], Collection[str] | None], tool_names: Callable[[], Collection[str]]
) -> Iterator[tuple[KeyPath, str]]:
    if not step.tool or not step.operation:
        return
    known = operations(step.tool)
    if known is None:
        remedy = suggestion(step.tool, sorted(tool_names()), "install the package that provides it")
        yield ("tool",), f"unknown tool `{shorten(step.tool)}`; {remedy}"
    elif step.operation not in known:
        remedy = suggestion(step.operation, sorted(known), "choose another tool")
        yield ("operation",), f"the tool `{step.tool}` has no operation `{shorten(step.operation)}`; {remedy}"


def _agents_of(step: Step) -> list[str]:
    helper = step.on_failure.escalate_to if step.on_failure else None
    return [name for name in (step.agent, None if helper == HUMAN else helper) if name]


def _agents_in_use(plan: Plan, settings: Settings) -> list[str]:
    """arios.toml may hold agents for other plans, whose prompts name those plans' steps."""
    waiting = [*plan.agents, settings.agent, *settings.ladder, *chain.from_iterable(map(_agents_of, plan.iter_steps()))]
    used: set[str] = set()
    while waiting:
        name = waiting.pop()
        if name in settings.agents and name not in used:
            used.add(name)
            waiting.append(settings.agents[name].use or name)
    return sorted(used)


def _unknown_agent(name: str, settings: Settings) -> Iterator[str]:
    if not name:
        yield f"is empty; name an agent, such as one of {', '.join(PRESETS)}"
    elif name not in settings.agents and name not in PRESETS and name != DEFAULT_AGENT:
        remedy = suggestion(
            name, [*settings.agents, *PRESETS], f"define [agents.{shorten(name)}] in the plan or arios.toml"
        )
        yield f"unknown agent `{shorten(name)}`; {remedy}"


def _agent_problems(settings: Settings) -> Iterator[tuple[KeyPath, str]]:
    named: list[tuple[KeyPath, str]] = [(("agent",), settings.agent)]
    named += [(("recovery", "agent"), name) for name in settings.recovery.agent if name != settings.agent]
    named += [(("reviewer",), settings.reviewer)] if settings.reviewer else []
    named += [(("agents", name, "use"), config.use) for name, config in settings.agents.items() if config.use]
    for path, name in named:
        yield from ((path, problem) for problem in _unknown_agent(name, settings))
    settled: set[str] = set()
    for start in (settings.agent, *settings.agents):
        trail: dict[str, None] = {}
        player: str | None = start
        while player is not None and player not in trail and player not in settled:
            trail[player] = None
            player = _played_by(player, settings)
        settled.update(trail)
        if player in trail:
            cycle = " -> ".join([*list(trail)[list(trail).index(player) :], player])
            remedy = "give one of them a `command`, or a preset in `use`"
            yield ("agents",), f"the cycle {shorten(cycle, 300)} leads to no program; {remedy}"


def _played_by(name: str, settings: Settings) -> str | None:
    config = settings.agents.get(name)
    if config is None:
        return settings.agent if name == DEFAULT_AGENT else None
    if config.own_program or (name in PRESETS and config.use in (None, name)):
        return None
    return config.use or settings.agent
