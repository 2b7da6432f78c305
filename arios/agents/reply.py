"""Reads what an agent said: a reply with steps, or a decision."""

import json
import math
import re
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import ValidationError

from arios.agents.json_objects import Span, objects_from_last, storable, valid_unicode
from arios.schema.plan import Step
from arios.schema.protocol import AgentReply

MAX_REPLY_BYTES = 10 * 1024 * 1024
MAX_REPLY_STEPS = 1000
EXAMPLE_REPLY = {
    "diagnosis": "<the cause, and what you changed>",
    "steps": [
        {
            "tool": "filesystem",
            "operation": "replace_in_file",
            "arguments": {"path": "<file>", "old": "<exact text>", "new": "<its replacement>"},
        },
        {"run": "<shell command>"},
    ],
}
EXAMPLE_GIVE_UP = {"giveUp": "<why, and what a person should do>"}

_COST_KEYS = {"costUsd", "cost_usd"}
_REPLY_KEYS = {"diagnosis", "steps", "giveUp", "give_up", *_COST_KEYS}
_NOT_PLAIN = ("agent", "approve", "on_failure", "onFailure", "always", "keep_running", "keepRunning")
_REPLY_OPENING = re.compile(r'\{\s*+"(?:diagnosis|steps|giveUp|give_up)"\s*+:')
_LONGEST_DIAGNOSIS = 8000

DecidedAction = Literal["retry", "loop_back", "stop"]
_ACTIONS: dict[str, DecidedAction] = {"retry": "retry", "loopback": "loop_back", "stop": "stop"}
_FIELD = re.compile(r"^[ \t>#*_`\d.)-]{0,12}(action|to[_ ]?step|feedback|reasoning)[ *_`]{0,4}:[*_]{0,3}", re.I | re.M)
_ACTION = re.compile(r"(?<![a-z])(?:retry|loop[\\_ -]{0,2}back|stop)(?![a-z])", re.I)


@dataclass(frozen=True)
class Decision:
    action: DecidedAction
    to_step: str | None = None
    feedback: str = ""
    reasoning: str = ""


def last_json_object(text: str) -> dict[str, Any] | None:
    for value, _ in objects_from_last(text):
        try:
            return dict(storable(value))
        except ValueError:
            return None
    return None


def without_echo(text: str, prompt: str) -> str:
    """What the agent itself said, if it also printed its prompt."""
    return text.replace(prompt.strip(), "") if prompt.strip() else text


def parse_reply(text: str, kind: str = "debug") -> tuple[AgentReply, str | None]:
    """The reply in `text`, and why its steps can't be used, if they can't."""
    fields, (start, end) = _find_reply(text)
    cost = _cost(fields.get("costUsd", fields.get("cost_usd")))
    if kind in ("plan", "decide", "review"):
        return AgentReply(cost_usd=cost), None
    try:
        steps, error = _steps(fields.get("steps")), None
    except ValueError as problem:
        steps, error = [], f"its steps were not run: {problem}"
    if kind == "step" and not _is_meant_as_reply(fields, steps_are_usable=error is None):
        return AgentReply(diagnosis=_shortened(text), cost_usd=cost), None
    if kind == "debug" and not error:
        error = _malformed_reply(text[end:])
    prose = re.sub(r"```\w*\Z", "", text[:start].rstrip()) + text[end:].lstrip().removeprefix("```")
    diagnosis = _as_text(fields.get("diagnosis")) or prose
    give_up = _give_up(fields.get("giveUp", fields.get("give_up")), diagnosis, bool(steps))
    return AgentReply(diagnosis=_shortened(diagnosis), steps=steps, give_up=give_up, cost_usd=cost), error


def has_reply(text: str) -> bool:
    return bool(_find_reply(text)[0])


def ends_with_reply(text: str) -> bool:
    """Whether the last thing in `text` is a reply or a review. A cost alone may be a report of progress."""
    for value, (start, end) in objects_from_last(text):
        is_review = isinstance(value.get("findings"), list)
        is_reply = has_reply(text[start:end]) and bool(value.keys() & _REPLY_KEYS - _COST_KEYS)
        return (is_review or is_reply) and text[end:].strip() in ("", "```")
    return False


def _find_reply(text: str) -> tuple[dict[str, Any], Span]:
    """Passes over JSON from logs, and the prompt's own examples."""
    if not any(f'"{key}"' in text for key in _REPLY_KEYS):
        return {}, (0, 0)
    for value, span in objects_from_last(text):
        known = value.keys() & _REPLY_KEYS
        steps = value.get("steps")
        lists_steps = isinstance(steps, list) and any(isinstance(step, dict) for step in steps)
        is_reply = known and (known == value.keys() or known != {"steps"} or lists_steps)
        if is_reply and value not in (EXAMPLE_REPLY, EXAMPLE_GIVE_UP):
            return value, span
    return {}, (0, 0)


def _is_meant_as_reply(fields: dict[str, Any], steps_are_usable: bool) -> bool:
    """An agent step may deliver JSON of its own, with keys that happen to be ours."""
    only_ours = fields.keys() <= _REPLY_KEYS
    more_than_steps = bool(fields.keys() & _REPLY_KEYS - {"steps"})
    return only_ours + more_than_steps + steps_are_usable >= 2


def _malformed_reply(text: str) -> str | None:
    for example in (EXAMPLE_REPLY, EXAMPLE_GIVE_UP):
        text = text.replace(json.dumps(example), "")
    if opening := _REPLY_OPENING.search(text):
        try:
            json.JSONDecoder(strict=False).raw_decode(text[opening.start() :])
        except (ValueError, RecursionError) as problem:
            return f"its reply is not valid JSON ({problem})"
    return None


def _steps(listed: object) -> list[Step]:
    if listed is None:
        return []
    if isinstance(listed, dict):
        listed = [listed] if listed else []
    if not isinstance(listed, list):
        raise ValueError('"steps" must be a list of objects, such as [{"run": "make"}]')
    if len(listed) > MAX_REPLY_STEPS:
        raise ValueError(f"a reply may have at most {MAX_REPLY_STEPS:,} steps")
    return [_step(number, fields) for number, fields in enumerate(storable(listed), 1)]


def _step(number: int, fields: object) -> Step:
    if not isinstance(fields, dict):
        raise ValueError(f'step {number} must be an object, such as {{"run": "make"}}')
    for key in _NOT_PLAIN:
        if fields.get(key):
            raise ValueError(f"step {number} has `{key}`, but a reply may hold only plain `run` and `tool` steps")
    try:
        return Step.model_validate(without_nulls(fields))
    except ValidationError as invalid:
        problem = invalid.errors()[0]
        key = ".".join(map(str, problem["loc"]))[:80]
        cause = "is not a key of a step" if problem["type"] == "extra_forbidden" else problem["msg"]
        where = f"step {number}, `{key}`" if key else f"step {number}"
        raise ValueError(f"{where}: {cause.removeprefix('Value error, ')}") from None


def without_nulls(value: Any) -> Any:
    """Drops nulls at any depth. Models write null for what they don't set, and TOML has no such value."""
    if isinstance(value, dict):
        return {key: without_nulls(item) for key, item in value.items() if item is not None}
    return [without_nulls(item) for item in value if item is not None] if isinstance(value, list) else value


def _cost(value: object) -> float | None:
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        return None
    try:
        cost = float(value)
    except (ValueError, OverflowError):
        return None
    return cost if math.isfinite(cost) and cost >= 0 else None


def _give_up(value: object, diagnosis: str, has_steps: bool) -> str | None:
    reason = _as_text(value)
    # Beside steps, "no" answers the question; alone, it is a terse reason.
    if not value or reason.lower() in ("", "false", "null", "none") or (reason.lower() == "no" and has_steps):
        return None
    return _shortened(diagnosis if value is True else reason) or "no reason given"


def _as_text(value: object) -> str:
    if value is None or isinstance(value, str):
        return valid_unicode(value or "").strip()
    try:
        return json.dumps(storable(value), ensure_ascii=False)
    except ValueError:
        return ""


def _shortened(text: str) -> str:
    text, half = text.strip(), _LONGEST_DIAGNOSIS // 2
    return valid_unicode(text if len(text) <= _LONGEST_DIAGNOSIS else f"{text[:half]}\n[...]\n{text[-half:]}")


def parse_decision(text: str) -> Decision | None:
    """From `ACTION:` lines or a JSON object. Of several, the last one counts."""
    found = [_decision_in_lines(text), _decision_in_json(text)]
    return max(found, key=lambda candidate: candidate[0])[1]


def _decision_in_json(text: str) -> tuple[int, Decision | None]:
    for value, (start, _) in objects_from_last(text):
        if decision := _decision({_squashed(key): _as_text(item) for key, item in value.items()}):
            return start, decision
    return -1, None


def _decision_in_lines(text: str) -> tuple[int, Decision | None]:
    labels = list(_FIELD.finditer(text))
    ends = [label.start() for label in labels[1:]] + [len(text)]
    answers: list[tuple[int, dict[str, str]]] = []
    for label, end in zip(labels, ends, strict=False):
        name = _squashed(label[1])
        if not answers or name in answers[-1][1]:
            answers.append((label.start(), {}))
        answers[-1][1][name] = text[label.end() : end].strip().removesuffix("\n```").strip()
    for start, fields in reversed(answers):
        if decision := _decision(fields):
            return start, decision
    return -1, None


def _decision(fields: dict[str, str]) -> Decision | None:
    line = fields.get("action", "").partition("\n")[0].lstrip("*_`\"'[< ")
    chosen = _ACTION.match(line)
    # "RETRY|LOOP_BACK|STOP" repeats the question.
    if not chosen or re.match(r"\W{0,4}(?:[|/,]|or )\W{0,4}(?:retry|loop|stop)", line[chosen.end() :], re.I):
        return None
    target = fields.get("tostep", "").partition("\n")[0].strip("*`\"'[]<> \r")
    return Decision(
        action=_ACTIONS[_squashed(chosen[0])],
        to_step=None if target.lower() in ("", "none", "null", "n/a", "-") else target,
        feedback=_shortened(fields.get("feedback", "")),
        reasoning=_shortened(fields.get("reasoning", "")),
    )


def _squashed(word: str) -> str:
    return re.sub(r"[^a-z]", "", word.lower())
