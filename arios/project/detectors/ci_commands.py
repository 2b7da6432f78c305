"""The commands that a project's CI runs, as evidence of its checks, and why detection leaves some of them out."""

import re
from collections.abc import Iterable, Iterator

from arios.project.commands import Invocation, invocations
from arios.project.detectors.ci_steps import CiStep
from arios.project.detectors.effects import why_no_check
from arios.project.detectors.survey import Survey
from arios.project.ecosystem import any_ecosystem, words
from arios.project.missing_programs import SHELL_WORDS
from arios.project.scripts import reached

_EXPRESSION = r"\$\{\{.*?\}\}"
_HOUSEKEEPING = words(
    "cat ls mkdir rm cp mv ln touch chmod [ [[ which tar unzip curl wget grep sed awk tee head tail cut tr sort find "
    "git gh sleep apt apt-get apk brew corepack rustup nvm date seq jq"
)
_INSTALLS = (
    r"\S+ (?:-\S+ )*(?:i|ci|(?:un|tool )?install|remove|sync|add|config|cache|v?env|python|self|mod download|get)\b"
    r"(?![:-])|(?:yarn|bundle)(?: -.*)?$|venv |.* (?:--version|-V|--notest)\b|go version"
)


def ci_commands(survey: Survey) -> Iterator[tuple[Invocation, CiStep]]:
    """Each simple command that a step gives in the project's folder or below it."""
    for step in survey.ci_steps:
        script = re.sub(_EXPRESSION, _as_variable, step.script if step.is_shell else "")
        for call in invocations(script, step.cwd):
            if not survey.project or f"{call.cwd}/".startswith(f"{survey.project}/"):
                yield call, step


def ci_checks(survey: Survey) -> Iterator[Invocation]:
    """Those of CI's commands that could run here as they are."""
    return (call for call, step in ci_commands(survey) if not _obstacle(survey, call, step))


def ci_calls(survey: Survey) -> Iterator[tuple[Invocation, CiStep]]:
    """Each command that CI reaches, through whatever scripts."""
    for call, step in ci_commands(survey):
        yield from ((inner, step) for inner in reached(survey.tree, text_of(call), call.cwd))


def text_of(call: Invocation) -> str:
    return " ".join(call.written)


def is_literal(call: Invocation) -> bool:
    return not re.search(r"[$`]|\{", text_of(call))


def left_out_of_ci(survey: Survey, chosen: Iterable[Invocation]) -> dict[str, str]:
    """By command, why it is not among the chosen checks. Commands that only prepare a job are not listed."""
    chosen = list(chosen)
    left_out: dict[str, str] = {}
    for call, step in ci_commands(survey):
        if not _only_prepares(call) and not _is_covered(survey, call, step, chosen):
            shown = re.sub(r"\$\{(\w+)__CI\}", lambda name: f"${{{{ {name[1].replace('__', '.')} }}}}", text_of(call))
            left_out.setdefault(shown, _obstacle(survey, call, step) or _why_not_chosen(survey, call, chosen))
    for step in survey.ci_steps:
        if step.script and not step.is_shell:
            left_out[step.script.strip().partition("\n")[0]] = "it is not a shell script"
    tools = {call.tool.name for call in chosen if call.tool}
    for step in survey.ci_steps:
        if re.search(r"\.ya?ml$", step.action) and not step.action.startswith("./"):
            left_out[step.action] = "it is a workflow of another repository"
            continue
        named = [tool.name for tool in any_ecosystem().tools if re.search(rf"\b{tool.name}\b", step.action)]
        if not tools.intersection(named) and (named or re.search("lint|test|check(?!out)|codeql", step.action)):
            left_out["/".join(step.action.split("/")[:2])] = "it is an action, which only CI can run"
    if hooks := [hook.id for hook in survey.hooks if hook.id.partition("-")[0] not in tools]:
        left_out[f"the pre-commit hooks {', '.join(dict.fromkeys(hooks))}"] = (
            "pre-commit installs them for itself, and lets them rewrite files"
        )
    return left_out


def _only_prepares(call: Invocation) -> bool:
    is_head_of_loop = call.arguments[:1] == ["in"]
    if is_head_of_loop or call.program in _HOUSEKEEPING or SHELL_WORDS.fullmatch(call.program):
        return True
    return bool(re.match(_INSTALLS, " ".join([call.program, *call.arguments])))


def _as_variable(expression: re.Match[str]) -> str:
    """A shell variable in the place of a workflow's expression, so that it stays one word."""
    name = expression[0].strip("${} ").replace(".", "__")
    return f"${{{name if name.isidentifier() else 'expression'}__CI}}"


def _obstacle(survey: Survey, call: Invocation, step: CiStep) -> str | None:
    if step.obstacle:
        return step.obstacle
    if not is_literal(call) or "$" in call.cwd:
        return "it uses CI's variables"
    if any("secrets." in value for name, value in step.env.items() if "TOKEN" not in name):
        return "it needs CI's secrets"
    return why_no_check(survey.tree, text_of(call), call.cwd)


def _is_covered(survey: Survey, call: Invocation, step: CiStep, chosen: list[Invocation]) -> bool:
    """Whether a chosen check runs this command, or every tool behind it."""
    if any((each.words, each.cwd) == (call.words, call.cwd) for each in chosen):
        return True
    calls = reached(survey.tree, text_of(call), call.cwd)
    behind = {_job_of(inner) for inner in calls if inner.tool} or {_job_of(calls[-1] if calls else call)}
    return not step.obstacle and behind <= set(map(_job_of, chosen))


def _job_of(call: Invocation) -> tuple[str, ...]:
    """The same for two commands that differ only in their options."""
    if call.tool:
        return call.tool.name, *(word for word in call.operands[:1] if word == "format")
    return call.program, *call.operands[: 2 if "run" in call.operands[:1] else 1]


def _why_not_chosen(survey: Survey, call: Invocation, chosen: list[Invocation]) -> str:
    tools = [inner.tool for inner in reached(survey.tree, text_of(call), call.cwd) if inner.tool]
    if chosen and any(tool.runs_tests for tool in tools):
        return "the checkpoint runs the tests another way; add this if it checks more"
    if tools:
        return f"arios doesn't take {tools[0].name} from this command; add it if a fresh clone can run it"
    return "arios doesn't know it to be a check"
