"""Keeps an agent that has no read-only mode away from the user's files, by calling it in a work copy."""

from collections.abc import Callable
from dataclasses import replace

from arios.agents.call import AgentResult, AgentUnavailable, call_agent
from arios.agents.presets.base import Job, Reading
from arios.schema.errors import CopyError
from arios.workspace.location import Location


def call_in_place_or_copy(job: Job, location: Location, snapshot: Callable[[], str]) -> AgentResult:
    """Calls the agent in place, unless it speaks ACP and must be read-only. `snapshot` takes one of the work tree."""
    if not (job.config.acp and (job.read_only or job.config.read_only)):
        return call_agent(job)
    from arios.workspace.copies.lending import borrow_copy

    try:
        with borrow_copy(location, job.workdir) as copy:
            copy.set_to_snapshot(snapshot())
            original, root = job.workdir.root, copy.workdir.root
            cwd = root / job.cwd.relative_to(original) if job.cwd.is_relative_to(original) else job.cwd
            cwd.mkdir(parents=True, exist_ok=True)
            # A path in the prompt must not lead the agent back to the original, nor one in its reply into the copy.
            request = job.request.model_copy(update={"prompt": job.request.prompt.replace(f"{original}/", f"{root}/")})
            result = call_agent(replace(job, request=request, workdir=copy.workdir, cwd=cwd))
    except CopyError as error:
        raise AgentUnavailable(
            f"agent {job.agent.name!r} can be read-only only in a work copy. {error}", Reading()
        ) from error
    text, own_text = (each.replace(f"{root}/", f"{original}/") for each in (result.text, result.own_text))
    return replace(result, text=text, own_text=own_text)
