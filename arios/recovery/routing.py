"""`on_failure`: each action comes down to one jump, with a step, an agent and feedback."""

from dataclasses import dataclass
from typing import Literal

from arios.agents.prompts import decide_prompt
from arios.agents.reply import parse_decision
from arios.agents.resolution import Agent, resolve_agent
from arios.loading.templates import TemplateError
from arios.recovery.budget import require_recovery_left
from arios.recovery.calls import ask_agent, fill_template
from arios.recovery.context import RunContext
from arios.recovery.step_evidence import error_digest
from arios.schema.base import now
from arios.schema.config import BUILTIN, Settings
from arios.schema.errors import RunFailed
from arios.schema.events import Jumped
from arios.schema.plan import OnFailure, Step
from arios.schema.protocol import AgentRequest
from arios.schema.report import Feedback

_FEEDBACK_CHARACTERS = 16_000


@dataclass(frozen=True)
class Route:
    action: Literal["retry", "loop_back", "escalate", "stop"]
    to_step: str
    feedback: str
    reasoning: str | None = None
    """Set when an agent chose the route."""


def route_failure(context: RunContext, step: Step, rule: OnFailure) -> bool:
    """Records a jump, or returns False where the run is to stop."""
    loops = context.state.loops.get(step.id, 0)
    if (rule.action == "stop" and not rule.asks_agent) or loops >= rule.max_loops:
        return False
    require_recovery_left(context.state)
    units = context.state.units
    reached = units[: [unit.id for unit in units].index(step.id) + 1]
    error = error_digest(context, step)
    route = _configured_route(context, step, rule, error)
    if rule.asks_agent:
        earlier = [unit for unit in reached[:-1] if isinstance(unit, Step)]
        route = _decided_route(context, step, rule, error, earlier, route.feedback) or route
    if route.action == "stop":
        return False

    ids = [unit.id for unit in reached]
    redone = reached[ids.index(route.to_step) :] if route.to_step in ids else [step]
    jump = Feedback(
        step_id=step.id,
        action=route.action,
        to_step=route.to_step,
        loop=loops + 1,
        feedback=context.redactor.text(route.feedback)[:_FEEDBACK_CHARACTERS],
        agent=rule.escalate_to if route.action == "escalate" else None,
        reasoning=route.reasoning,
        at=now(),
    )
    reruns_agent = any(isinstance(unit, Step) and unit.agent for unit in redone)
    snapshot = context.workspace.snapshot() if reruns_agent else None
    redo = [unit.id for unit in redone]
    last = context.state.step(step.id).last
    context.recorder.record(
        Jumped(jump=jump, redo=redo, variables=_variables(route), error=error, log=last and last.log, snapshot=snapshot)
    )
    return True


def _configured_route(context: RunContext, step: Step, rule: OnFailure, error: str) -> Route:
    earlier = context.state.step(step.id).feedback
    loop = context.state.loops.get(step.id, 0) + 1
    try:
        feedback = fill_template(context, rule.feedback_template, earlier, error, loop) or error
    except TemplateError as problem:
        raise RunFailed("step_failed", f"Step {step.id} failed, and so did its feedback_template: {problem}") from None
    target = rule.to_step if rule.action == "loop_back" else None
    return Route("stop" if rule.action == "llm_decide" else rule.action, target or step.id, feedback)


def _decided_route(
    context: RunContext, step: Step, rule: OnFailure, error: str, earlier: list[Step], usual_feedback: str
) -> Route | None:
    """Asks an agent where the run goes next. Returns None without a usable answer."""
    agent = _deciding_agent(context.settings, [*earlier, step])
    if not agent or not context.recorder.journal:
        context.recorder.note("warning", f"Step {step.id} leaves its failure to an agent, and the run has none.")
        return None
    loops = context.state.loops.get(step.id, 0)
    prompt = decide_prompt(step, error, earlier, context.state.definition.task, rule.max_loops - loops)
    prompt = context.redactor.text(prompt)
    request = AgentRequest(
        kind="decide", prompt=prompt, step_id=step.id, attempt=loops + 1, max_attempts=rule.max_loops
    )
    before = context.workspace.snapshot()
    try:
        decision = parse_decision(ask_agent(context, agent, request, read_only=True).text)
    finally:
        context.restore("step", before)
    target = (decision.to_step or rule.to_step) if decision and decision.action == "loop_back" else step.id
    if not decision or (decision.action == "loop_back" and target not in {unit.id for unit in earlier}):
        context.recorder.note("warning", f"{agent.name} gave no usable decision on the failure of step {step.id}.")
        return None
    if decision.action == "stop":
        context.recorder.note(
            "warning", f"{agent.name} chose to stop at step {step.id}. {decision.reasoning or ''}".strip()
        )
    # The findings must reach the step, however little the decision repeats of them.
    feedback = "\n\n".join(filter(None, (decision.feedback, usual_feedback)))
    return Route(decision.action, target or step.id, feedback, decision.reasoning or "")


def _deciding_agent(settings: Settings, steps: list[Step]) -> Agent | None:
    """The first agent of the run, or else of its steps, that isn't the built-in debugger, which can't decide."""
    names = [settings.agent, *settings.ladder, *(step.agent for step in reversed(steps) if step.agent)]
    agents = (resolve_agent(name, settings) for name in names)
    return next((agent for agent in agents if agent.preset != BUILTIN), None)


def _variables(route: Route) -> list[str]:
    kind = "loopback_feedback" if route.action == "loop_back" else "feedback"
    return [f"{route.to_step}_{kind}", *([f"{route.to_step}_llm_{kind}"] if route.reasoning is not None else [])]
