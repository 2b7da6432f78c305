"""Calls an agent on behalf of a run: within the budget, and on the record."""

from arios.agents.call import AgentResult, AgentUnavailable, CallContext, call_agent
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
    """The caller rolls back what a read-only agent changed all the same."""
    site, recorder = context.site, context.recorder
    max_cost = None if agent.preset == BUILTIN else money_left(context.state)
    require_installed(agent, site.project, site.root)
    log = step.log if step else site.files.folder / site.files.new("logs", f"{request.kind}-{agent.name}", ".log")
    call = CallContext(
        supervisor=site.supervisor,
        project=site.project,
        root=site.root,
        folder=site.files.folder / site.files.new("calls", f"{request.kind}-{agent.name}"),
        log=log,
        env=step.env if step else site.env,
        cwd=step.cwd if step else None,
        timeout=step.step.timeout if step else None,
        read_only=read_only or agent.config.read_only,
        max_cost_usd=max_cost,
        on_output=site.on_output,
        on_notice=lambda text: recorder.note("progress", text),
    )
    recorder.record(AgentCalled(agent=agent.name, log=f"logs/{log.name}"))
    try:
        result = call_agent(agent, request, call)
    except AgentUnavailable as unavailable:
        recorder.record(_returned(unavailable))
        raise
    recorder.record(_returned(result))
    return result


def _returned(end: AgentResult | AgentUnavailable) -> AgentReturned:
    return AgentReturned(
        answered=isinstance(end, AgentResult),
        cost_usd=end.cost_usd,
        input_tokens=end.input_tokens,
        output_tokens=end.output_tokens,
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
        "step_outputs": context.site.outputs,
        "feedback": feedback,
        "error": error,
        "loop_count": loop,
    }
    return render(template, values)
