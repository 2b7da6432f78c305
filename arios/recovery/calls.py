"""Calls an agent on behalf of a run: within the budget, and on the record."""

from dataclasses import replace
from functools import partial

from arios.agents.call import AgentResult, AgentUnavailable, cost_warning
from arios.agents.presets.base import Job, Reading
from arios.agents.read_only import call_in_place_or_copy
from arios.agents.resolution import Agent, require_installed
from arios.executor.tool import Call
from arios.loading.templates import render
from arios.recovery.budget import money_left
from arios.recovery.context import RunContext
from arios.schema.config import BUILTIN
from arios.schema.events import AgentCalled, AgentReturned
from arios.schema.protocol import AgentRequest


def ask_agent(
    context: RunContext, agent: Agent, request: AgentRequest, *, read_only: bool = False, step: Call | None = None
) -> AgentResult:
    """Calls the agent, and records what it spent. If a read-only agent makes changes, the caller undoes them."""
    workdir = context.workdir
    files = context.files
    max_cost = None if agent.preset == BUILTIN else money_left(context.state)
    require_installed(agent, workdir)
    label = f"{request.kind}-{agent.name}"
    log = step.log if step else files.folder / files.new("logs", label, ".log")
    job = Job(
        agent,
        request,
        workdir,
        folder=files.folder / files.new("calls", label),
        log=log,
        cwd=workdir.project,
        read_only=read_only,
        max_cost_usd=max_cost,
        outwaits_limits=context.state.definition.task_id is not None,
        on_notice=partial(context.recorder.note, "progress"),
    )
    if step:
        job = replace(job, cwd=step.cwd, env=step.env, timeout=step.step.timeout)
    _warn_of_cost(context, job)
    context.recorder.record(AgentCalled(agent=agent.name, log=f"logs/{log.name}"))
    try:
        result = call_in_place_or_copy(job, context.location, lambda: context.workspace.snapshot())
    except AgentUnavailable as unavailable:
        context.recorder.record(_returned(unavailable.spent, answered=False))
        raise
    context.recorder.record(_returned(result.spent, answered=True))
    _warn_of_cost(context, job, result.spent)
    return result


def _warn_of_cost(context: RunContext, job: Job, spent: Reading | None = None) -> None:
    if job.max_cost_usd is not None and (warning := cost_warning(job.agent, spent)):
        context.warn(warning)


def _returned(spent: Reading, answered: bool) -> AgentReturned:
    return AgentReturned(
        answered=answered, cost_usd=spent.cost_usd, input_tokens=spent.input_tokens, output_tokens=spent.output_tokens
    )


def fill_template(context: RunContext, template: str | None, feedback: str = "", error: str = "", loop: int = 0) -> str:
    if not template:
        return ""
    definition = context.state.definition
    values = {
        **definition.variables,
        **context.state.feedback_values,
        "task": definition.task,
        "vars": definition.variables,
        "step_outputs": context.files.outputs,
        "feedback": feedback,
        "error": error,
        "loop_count": loop,
    }
    return render(template, values)
