import json
import random

import pytest

from arios.agents.reply import Decision, last_json_object, parse_decision, parse_reply

REPLY = {"diagnosis": 'A stray } and a "{".', "steps": [{"run": "echo '{}'"}], "costUsd": 0.5}
TEXT = json.dumps(REPLY)
NOISE = [
    "{",
    "}",
    '"',
    "\\",
    "[",
    "]",
    ":",
    ",",
    " ",
    "\n",
    "```",
    "word",
    '{"level": "info"}',
    '{"a": ',
    "{}",
    "1",
    "é",
]


@pytest.mark.parametrize(
    "text",
    [
        TEXT,
        f"Here:\n```json\n{json.dumps(REPLY, indent=2)}\n```\nGood luck {{name}}!",
        f'{{"giveUp": "a draft"}} On second thought: {TEXT}',
        f'{TEXT}\n{{"level": "info", "steps": 3}}\n{{}}',
        f"function f() {{ return \"it's; {TEXT}",
        f'{{"log": "cut off\n{TEXT}',
        f'{{"log": [1, 2\n{TEXT}\ndone',
        f'{{"log": [1, 2\n{TEXT}\n}}',
        f"\x1b[32m{TEXT}\x1b[0m\r\n",
        TEXT.replace("costUsd", "cost_usd"),
    ],
)
def test_the_reply_is_found(text):
    reply, error = parse_reply(text)
    assert (reply.diagnosis, reply.steps[0].run, reply.cost_usd, error) == (REPLY["diagnosis"], "echo '{}'", 0.5, None)


def test_the_reply_is_found_among_any_noise():
    generator = random.Random(1)
    for _ in range(3000):
        before, after = ("".join(generator.choices(NOISE, k=generator.randrange(12))) for _ in range(2))
        text = f"{before}\nSo:\n{TEXT}\n{after}"
        assert parse_reply(text)[0].cost_usd == 0.5, text


def test_damaged_replies_never_raise_and_can_be_stored():
    generator = random.Random(2)
    pieces = [*NOISE, "null", "true", "\\ud800", "\\u0000", "1e999", '"steps":', '"run":', '"giveUp":', "ACTION: RETRY"]
    for _ in range(3000):
        text = TEXT
        for _ in range(generator.randrange(1, 4)):
            at = generator.randrange(len(text))
            text = text[:at] + generator.choice(pieces) + text[at + generator.randrange(6) :]
        reply, error = parse_reply(text, generator.choice(["debug", "step", "plan"]))
        assert json.loads(reply.model_dump_json()) and not (error and reply.steps)
        json.dumps([last_json_object(text), str(parse_decision(text))], ensure_ascii=False).encode()


@pytest.mark.parametrize("unit", ["{", '{"a":', '{"a":[', '{"', '{"a":"\\', "{ ", '{"steps":', "ACTION:\n", "`"])
def test_endless_nesting_and_repetition_are_survived(unit):
    assert parse_reply(unit * 30_000 + "\nSo:\n" + TEXT)[0].cost_usd == 0.5
    assert parse_decision(unit * 30_000) is None


def test_steps_nested_too_deeply_are_an_error():
    for depth in (100, 100_000):
        nested = "[" * depth + "]" * depth
        assert parse_reply('{"steps": [{"tool": "a", "operation": "b", "arguments": {"a": ' + nested + "}}]}")[1]


def test_other_text_is_the_diagnosis():
    assert parse_reply("It was a typo.")[0].diagnosis == "It was a typo."
    assert parse_reply('A typo.\n```json\n{"steps": []}\n```\nBye.')[0].diagnosis.split() == ["A", "typo.", "Bye."]


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"give_up": "why"}, "why"),
        ({"giveUp": True, "diagnosis": "hard"}, "hard"),
        ({"giveUp": True}, "no reason given"),
        ({"giveUp": "no"}, "no"),
        ({"giveUp": "No", "steps": [{"run": "make"}]}, None),
        ({"giveUp": False}, None),
        ({"giveUp": ""}, None),
        (dict.fromkeys(["giveUp", "steps", "diagnosis", "costUsd"]), None),
    ],
)
def test_giving_up(fields, reason):
    reply, error = parse_reply(json.dumps(fields))
    assert (reply.give_up, error) == (reason, None)


@pytest.mark.parametrize("cost", ["-1", '"free"', "NaN", "1e999", "true", "[1]", "9" * 400, "9" * 5000])
def test_a_bad_cost_is_unknown(cost):
    reply, error = parse_reply(f'{{"costUsd": {cost}, "steps": [{{"run": "make"}}]}}')
    assert (reply.cost_usd, len(reply.steps), error) == (None, 1, None)


@pytest.mark.parametrize(
    ("step", "words"),
    [
        ({"agent": "claude", "input": "x"}, "`agent`"),
        ({"approve": "ok?"}, "`approve`"),
        ({"run": "x", "onFailure": {"action": "retry"}}, "`onFailure`"),
        ({"run": "x", "always": True}, "`always`"),
        ({"run": "x", "keep_running": True}, "`keep_running`"),
        ({"command": "x"}, "`command`"),
        ({"tool": "filesystem"}, "needs `operation`"),
        ("make", "must be an object"),
    ],
)
def test_unusable_steps_are_all_dropped_with_the_reason(step, words):
    reply, error = parse_reply(json.dumps({"diagnosis": "d", "steps": [{"run": "fine"}, step], "costUsd": 1}))
    assert (reply.steps, reply.diagnosis, reply.cost_usd) == ([], "d", 1)
    assert "step 2" in error and words in error


@pytest.mark.parametrize("text", [TEXT[:-20], '{"steps": [{"run": "make"},]}'])
def test_a_broken_reply_is_an_error(text):
    reply, error = parse_reply(text)
    assert reply.steps == [] and "not valid JSON" in error


@pytest.mark.parametrize(
    "deliverable",
    [
        {"title": "Soup", "steps": ["boil"]},
        {"steps": [{"name": "boil"}]},
        {"name": "CI", "steps": [{"run": "deploy"}]},
        {"patient": "Rex", "diagnosis": "fleas", "steps": [{"wash": True}]},
    ],
)
def test_a_steps_own_json_is_no_reply(deliverable):
    reply, error = parse_reply(json.dumps(deliverable), "step")
    assert (reply.steps, error) == ([], None)


def test_a_step_may_reply_and_a_plan_only_with_its_cost():
    assert len(parse_reply(TEXT, "step")[0].steps) == 1
    assert parse_reply('{"diagnosis": "d", "steps": [{"agent": "x"}]}', "step")[1]
    reply, error = parse_reply('{"name": "p", "steps": [{"agent": "x"}], "costUsd": 2}', "plan")
    assert (reply.steps, reply.cost_usd, error) == ([], 2, None)


def test_the_last_object_is_the_outermost():
    assert last_json_object('{"a": 1} then {"b": {"c": 2}} {oops}') == {"b": {"c": 2}}
    assert last_json_object("[1] {oops}") is None


@pytest.mark.parametrize(
    "text",
    [
        "ACTION: LOOP_BACK\nTO_STEP: build_it\nFEEDBACK: Fix it.\nReally.\nREASONING: Why.",
        "Well.\n**Action:** Loop back\n- **To step**: `build_it`\n**FEEDBACK:** Fix it.\nReally.\n**Reasoning:** Why.",
        "ACTION: STOP\nNo, wait.\n```\nACTION: loop_back\n"
        "TO_STEP: build_it\nFEEDBACK: Fix it.\nReally.\nREASONING: Why.\n```",
        "REASONING: Why.\nACTION: LOOP_BACK\nTO_STEP: build_it\nFEEDBACK: Fix it.\nReally.",
        'So: {"action": "LOOP_BACK", "toStep": "build_it", "feedback": "Fix it.\\nReally.", "reasoning": "Why."}',
    ],
)
def test_decisions(text):
    assert parse_decision(text) == Decision("loop_back", "build_it", "Fix it.\nReally.", "Why.")


@pytest.mark.parametrize(
    "text", ["", "I would retry.", "ACTION: RETRY|LOOP_BACK|STOP", "ACTION: do not RETRY", '{"action": "dance"}']
)
def test_no_decision(text):
    assert parse_decision(text) is None
