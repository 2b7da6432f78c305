"""Imports workflow YAML whose `agents` is a list, as agenticom writes it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from arios.importers.workflow_format import Foreign, Role, Workflow, WorkflowStep
from arios.loading.documents import Document
from arios.loading.problems import MOST_PROBLEMS, KeyPath, Problem, shorten, suggestion
from arios.loading.references import DEFAULT_AGENT
from arios.loading.templates import KnownNames, TemplateError, escape, identifier, template_names
from arios.loading.validation import validate_document
from arios.schema.checkpoint import Check, CheckpointConfig
from arios.schema.config import COMMAND_AGENT, PRESETS, AgentConfig
from arios.schema.plan import HUMAN, OnFailure, Phase, Plan, Step

_RESERVED = {*PRESETS, DEFAULT_AGENT, COMMAND_AGENT, HUMAN}
_DESCRIPTIVE = {"version", "tags", "$schema"}
_PLACEHOLDER = re.compile(r"(\{\{ *+[A-Za-z_][\w.-]*+ *+\}\})")
_PREVIOUS_OUTPUT = re.compile(r"\{\{ *+previous_output *+\}\}")
# Stock workflows call pytest whatever the project, which says nothing about one that has no Python tests.
_PYTEST = re.compile(r"(?:python3? -m )?pytest(?: -[\w=-]+)*")
_PYTHON_TESTS = ["**/test_*.py", "**/*_test.py"]
_OUTPUT = re.compile(r"""\bstep_outputs(?:\.([\w-]++)(?!\()|\[["']([^"']*+)["']\])""")


@dataclass(frozen=True)
class ImportedWorkflow:
    plan: Plan
    origins: dict[KeyPath, KeyPath]
    """For each agent, variable, step and checkpoint of the plan, the keys at which the workflow has it."""

    def as_written(self, problem: Problem) -> Problem:
        """Point a problem of the plan at its place in the workflow's file."""
        path = problem.path or ()
        for length in range(len(path), 0, -1):
            if origin := self.origins.get(path[:length]):
                return Problem((*origin, *path[length:]), problem.message)
        return problem


def import_workflow(document: Document, name: str) -> ImportedWorkflow:
    importer = _Importer(document, validate_document(Workflow, document))
    return ImportedWorkflow(importer.plan(name), importer.origins)


class _Importer:
    def __init__(self, document: Document, workflow: Workflow) -> None:
        self._document = document
        self._workflow = workflow
        self._roles = {role.id: role for role in workflow.agents}
        self._step_ids = {identifier(step.id) for step in workflow.steps}
        self._known = KnownNames(self._step_ids, ())
        self._agents: dict[str, AgentConfig] = {}
        self._variables: dict[str, str] = {}
        self._warnings: list[str] = []
        self.origins: dict[KeyPath, KeyPath] = {}

    def plan(self, name: str) -> Plan:
        workflow = self._workflow
        self._document.refuse(islice(self._role_problems(), MOST_PROBLEMS + 1))
        self._warn_of_keys(workflow, ())
        for number, role in enumerate(workflow.agents):
            self._add_role(role, ("agents", number))
        phases = self._phases()
        return Plan.model_validate(
            {
                "name": workflow.id or workflow.name or name,
                "description": workflow.description,
                "agents": self._agents,
                "vars": self._variables,
                "phases": phases,
                "warnings": list(dict.fromkeys(self._warnings)),
            }
            | ({"budget": {"max_time": workflow.timeout}} if workflow.timeout else {})
        )

    def _role_problems(self) -> Iterator[Problem]:
        seen = set()
        for number, role in enumerate(self._workflow.agents):
            if role.id in seen:
                yield Problem(("agents", number, "id"), f"duplicate agent id `{shorten(role.id)}`; give each its own")
            seen.add(role.id)
        for number, step in enumerate(self._workflow.steps):
            if step.agent not in self._roles:
                remedy = suggestion(step.agent, self._roles, "add it to `agents`")
                yield Problem(("steps", number, "agent"), f"unknown agent `{shorten(step.agent)}`; {remedy}")

    def _add_role(self, role: Role, path: KeyPath) -> None:
        self._warn_of_keys(role, path)
        title = role.role or role.name
        introduction = escape(f"Your role: {title}") if title else ""
        prompt = self._template(role.prompt or "", (*path, "prompt"))
        name = _agent_name(role.id)
        self._agents[name] = AgentConfig(prompt="\n\n".join(filter(None, [introduction, prompt])) or None)
        self.origins["agents", name] = path

    def _phases(self) -> list[Phase]:
        """A phase ends at each step that has `execute`, and at the last step."""
        written = self._workflow.steps
        phases: list[Phase] = []
        steps: list[Step] = []
        for number, step in enumerate(written):
            path = ("steps", number)
            for imported in self._steps(_with_previous_output(step, written[number - 1] if number else None), path):
                self.origins["phases", len(phases), "steps", len(steps)] = path
                steps.append(imported)
            checkpoint = self._checkpoint(step, path)
            if checkpoint or step is written[-1]:
                self.origins["phases", len(phases), "checkpoint"] = (*path, "execute")
                needs = _PYTHON_TESTS if _PYTEST.fullmatch((step.execute or "").strip()) else []
                name = f"phase-{len(phases) + 1}"
                phases.append(Phase(id=name, steps=steps, checkpoint=[*checkpoint], verify_if_exists=needs))
                steps = []
        return phases

    def _steps(self, step: WorkflowStep, path: KeyPath) -> list[Step]:
        self._warn_of_keys(step, path)
        agent = _agent_name(step.agent)
        text = self._template(step.input, (*path, "input"))
        expects = (step.expects or "").strip()
        is_marker = _is_marker(expects, f"{step.input}\n{self._roles[step.agent].prompt}")
        if expects and not is_marker:
            text += escape(f"\n\nAcceptance criterion: {expects}")
        if step.condition:
            self._warn(
                (*path, "condition"), "`condition` is not honoured: the step always runs, and its agent is told it"
            )
            condition = self._template(step.condition, (*path, "condition"))
            text = f"Do this step only if the following holds; if not, say so and stop.\n{condition}\n\n{text}"
        if step.condition and step.requires_approval:
            # Asking every time would stop each run for a step that is seldom meant to happen.
            self._warn(
                (*path, "requires_approval"),
                "`requires_approval` is not honoured under a `condition`, so the step may change nothing",
            )
            text += "\n\nNo person has approved this step, so only report, and change nothing."
            self._agents[f"{agent}-read-only"] = AgentConfig(use=agent, read_only=True)
            agent = f"{agent}-read-only"
        work = Step(
            id=step.id,
            description=step.description or step.name,
            agent=agent,
            input=text,
            expects=expects if is_marker and not step.condition else None,
            retries=step.retry,
            timeout=step.timeout,
            on_failure=self._on_failure(step, (*path, "on_failure")),
            source=self._document.source,
        )
        if step.condition or not step.requires_approval:
            return [work]
        question = f"Run the step {step.id}?" + (f" {work.description}" if work.description else "")
        return [Step(id=f"{step.id}-approval", approve=question, source=work.source), work]

    def _checkpoint(self, step: WorkflowStep, path: KeyPath) -> list[CheckpointConfig]:
        if step.execute and step.condition:
            self._warn((*path, "execute"), "`execute` is not honoured under a `condition`")
        if not step.execute or step.condition:
            return []
        return [CheckpointConfig(name=f"{step.id}-execute", checks=[Check(run=step.execute)])]

    def _on_failure(self, step: WorkflowStep, path: KeyPath) -> OnFailure | None:
        failure = step.on_failure
        if failure is None:
            return None
        self._warn_of_keys(failure, path)
        action = failure.action
        target = failure.to_step
        if action == "loop_back" and target in (None, step.id):
            action = "retry"
        if target == step.id or not (action in ("loop_back", "llm_decide") or failure.use_llm_analysis):
            target = None
        helper = failure.escalate_to or HUMAN
        for key, is_used in (("to_step", target or failure.to_step == step.id), ("escalate_to", action == "escalate")):
            if getattr(failure, key) and not is_used:
                self._warn((*path, key), f"`{key}` is not honoured with the action `{action}`")
        feedback = re.sub(r"\{\{ *max_loops *\}\}", str(failure.max_loops), failure.feedback_template or "")
        return OnFailure(
            action=action,
            to_step=target,
            escalate_to=(_agent_name(helper) if helper in self._roles else helper) if action == "escalate" else None,
            max_loops=failure.max_loops,
            feedback_template=self._template(feedback, (*path, "feedback_template")) or None,
            use_llm_analysis=failure.use_llm_analysis,
        )

    def _template(self, text: str, path: KeyPath) -> str:
        """Return a template that always renders: a name that arios can't supply is empty."""
        try:
            names = template_names(text)
        except TemplateError:
            self._warn(path, "is not a valid template, so only its plain {{names}} are filled in")
            pieces = _PLACEHOLDER.split(text)
            pieces[0::2] = map(escape, pieces[0::2])
            pieces[1::2] = (piece if _is_readable(piece) else escape(piece) for piece in pieces[1::2])
            text = "".join(pieces)
            names = template_names(text)
        for name in [*(name for name in names.bare if name not in self._known), *names.variables]:
            self._variables[name] = ""
            self.origins.setdefault(("vars", name), path)
            self._warn(path, f"arios can't supply `{shorten(name)}`, so it is empty unless given with --var")
        missing = {name for name in names.outputs if identifier(name) not in self._step_ids}
        for name in sorted(missing):
            self._warn(path, f"`step_outputs.{shorten(name)}` names no step, so it is empty")
        return _OUTPUT.sub(lambda output: '""' if (output[1] or output[2]) in missing else output[0], text)

    def _warn_of_keys(self, part: Foreign, path: KeyPath) -> None:
        for key, value in (part.model_extra or {}).items():
            if key not in _DESCRIPTIVE and not key.startswith("x-") and value not in (None, [], {}):
                self._warn((*path, key), f"`{shorten(key)}` is not honoured")

    def _warn(self, path: KeyPath, message: str) -> None:
        self._warnings.append(self._document.problem(path, message))


def _with_previous_output(step: WorkflowStep, previous: WorkflowStep | None) -> WorkflowStep:
    output = f"{{{{step_outputs.{identifier(previous.id)}}}}}" if previous else ""
    return step.model_copy(update={"input": _PREVIOUS_OUTPUT.sub(output, step.input)})


def _agent_name(role: str) -> str:
    """Return the agent's name for a role. A role called "claude" is still played by the run's agent."""
    return f"{role}-role" if role in _RESERVED else role


def _is_readable(template: str) -> bool:
    try:
        template_names(template)
    except TemplateError:
        return False
    return True


def _is_marker(expects: str, instructions: str) -> bool:
    """Tell a marker, such as "VERIFIED", "STATUS: done" or a word that the agent must end with, from a sentence."""
    if len(expects) > 60 or "\n" in expects or not expects:
        return False
    is_shouted = expects.isupper() and expects.isascii() and len(expects.split()) <= 4
    is_field = re.fullmatch(r"[A-Z][A-Z_ ]*:(?: ?\S+){0,2}|\w+: ?\w*", expects)
    is_dictated = re.search(rf"""(?m)(?:^ *|["'`]|: ){re.escape(expects)}(?:["'`]| *$)""", instructions)
    return bool(is_shouted or is_field or (is_dictated and len(expects.split()) <= 2))
