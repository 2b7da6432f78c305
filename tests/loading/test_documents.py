import json
import os
import random

import pytest
import tomli_w
import yaml

from arios.importers.plans import load_plan, plan_from_data
from arios.loading.documents import read_document
from arios.schema.errors import InvalidInput

PLANS = {
    "toml": 'name = "café"\n[[steps]]\nrun = """\necho één\necho two\n"""\n',
    "yaml": "name: café\nsteps:\n  - run: |\n      echo één\n      echo two\n",
    "json": '{"name": "café",\n "steps": [{"run": "echo één\\necho two\\n"}]}\n',
}
SAVINGS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without a mark": lambda text: text.encode("utf-16-be"),
    "utf-32": lambda text: text.encode("utf-32"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "windows-1252": lambda text: text.encode("cp1252"),
}


def saved(folder, name, content):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def first_step(path):
    return next(load_plan(path).iter_steps())


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("suffix", PLANS)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, suffix, saving):
    plan = load_plan(saved(tmp_path, f"PLAN.{suffix.upper()}", SAVINGS[saving](PLANS[suffix])))
    assert (plan.name, plan.phases[0].steps[0].run) == ("café", "echo één\necho two\n")


def test_json_may_have_comments_and_trailing_commas(tmp_path):
    text = '{ // a plan\n "$schema": "x", /* "steps": [], */ "steps": [{"run": "curl http://a/*b,]", }, // last\n ], }'
    assert first_step(saved(tmp_path, "a.json", text)).run == "curl http://a/*b,]"


def test_yaml_scalars_stay_as_typed_where_text_is_meant(tmp_path):
    text = "steps:\n- id: 010\n  run: true\n  expects: no\n  retries: 010\n  always: yes\n  answers:\n"
    step = first_step(
        saved(tmp_path, "a.yaml", text + "  env: {A: on, B: 1.10, C: null, D: 2024-01-01, E: 12:30, F: }")
    )
    assert (step.id, step.run, step.expects, step.retries, step.always) == ("010", "true", "no", 10, True)
    assert step.env == {"A": "on", "B": "1.10", "C": "null", "D": "2024-01-01", "E": "12:30", "F": ""}


def test_only_a_custom_tools_arguments_get_numbers_and_booleans(tmp_path):
    text = "steps:\n- arguments: {a: 3, b: [true, 0.5], c: no, d: 010, e: '3'}\n  operation: x\n  tool: "
    custom = first_step(saved(tmp_path, "a.yaml", text + "mine")).arguments
    built_in = first_step(saved(tmp_path, "a.yaml", text + "filesystem")).arguments
    assert custom == {"a": 3, "b": [True, 0.5], "c": "no", "d": "010", "e": "3"}
    assert built_in == {"a": "3", "b": ["true", "0.5"], "c": "no", "d": "010", "e": "3"}


def test_yaml_anchors_and_merges_work(tmp_path):
    text = "x-base: &base {run: a, retries: 1}\nsteps:\n- {retries: 2, <<: *base}\n- *base\n- *base\n"
    steps = load_plan(saved(tmp_path, "a.yml", text)).phases[0].steps
    assert [(step.id, step.retries) for step in steps] == [("step-1", 2), ("step-2", 1), ("step-3", 1)]


LONG = "x" * 100_000
REFUSED = {
    "duplicate.yaml": ("steps:\n- run: a\n  run: b\n", ":3: duplicate key `run`"),
    "duplicate.toml": ('[[steps]]\nrun = "a"\nrun = "b"\n', ":3: duplicate key `run`"),
    "duplicate.json": ('{"steps": [{"run": "a", "run": "b"}]}', "duplicate key `run`"),
    "broken.toml": ("[[steps]]\nrun = make\n", ":2: is not valid TOML"),
    "broken.json": ('{\n"steps": [}', ":2: is not valid JSON"),
    "broken.yaml": ("steps:\n\t- run: a\n", ":2: is not valid YAML"),
    "fenced.json": ("```json\n{}\n```", "Markdown fence"),
    "pasted.toml": ('name =\u00a0"a"', "non-breaking"),
    "pasted.yaml": ("name:\u00a0a\n\nsteps:\n- run: a\n", "non-breaking"),
    "nameless.toml": ('checkpoint.services = [{name = "", command = "a"}]', "but it should have at least 1 character"),
    "null.json": ('{"checkpoint": {"timeout": null}}', "timeout: is null"),
    "folder.json": ('{"steps": [{"run": "a", "cwd": "\\u0000"}]}', "cwd: holds a NUL"),
    "empty.json": ("", "the file is empty"),
    "negated.yaml": ("steps:\n- run: ! grep x y\n", "quote text that starts with `!`"),
    "object.yaml": ("steps: !!python/object/apply:os.system [ls]", "is not supported"),
    "template.yaml": ("steps:\n- input: {{task}}\n", "quote a value that starts with `{`"),
    "two.yaml": ("a: 1\n---\nb: 2\n", "several YAML documents"),
    "recursive.yaml": ("steps: &a [*a]", "no finished anchor"),
    "surrogate.json": ('{"steps": [{"run": "\\ud800"}]}', r"steps\[0\].run: holds half of a surrogate pair"),
    "japanese.toml": ('name = "日本語のテスト"'.encode("shift_jis"), "save it as UTF-8"),
    "binary.toml": (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\xff", "binary file"),
    "plan.txt": ("steps: []", "give it the extension"),
    "large.json": (b" " * (10 * 2**20 + 1), "limit of 10 MB"),
    "deep.json": ("[" * 100_000, "64 levels"),
    "deep.yaml": ("[" * 100_000, "64 levels"),
    "deep.toml": ("a = " + "[" * 100_000, "64 levels"),
    "dotted.toml": ("a." * 100_000 + "a = 1", "64 levels"),
    "number.json": ("9" * 5000, "too long"),
    "long-alias.yaml": (f"a: &a {LONG}\nb: [{'*a,' * 1000}]", "alias expanded"),
    "laughs.yaml": (
        "0: &0 [a]\n" + "".join(f"{n + 1}: &{n + 1} [{f'*{n},' * 9}]\n" for n in range(12)),
        "alias expanded",
    ),
    "steps.json": (json.dumps({"steps": [{}] * 50_001}), "limit of 50,000"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(tmp_path, name):
    content, message = REFUSED[name]
    with pytest.raises(InvalidInput, match=f"^{name}.*{message}"):
        load_plan(saved(tmp_path, name, content), tmp_path)


def test_what_is_not_a_file_is_refused_without_waiting(tmp_path):
    os.mkfifo(tmp_path / "pipe.toml")
    (tmp_path / "folder.toml").mkdir()
    for name, message in {"pipe": "not a regular file", "folder": "is a folder", "absent": "no such file"}.items():
        with pytest.raises(InvalidInput, match=message):
            read_document(tmp_path / f"{name}.toml")


def test_every_format_gives_the_same_plan(tmp_path):
    generator = random.Random(1)
    pieces = [
        "no",
        "010",
        "null",
        "~",
        "é",
        "日本",
        " #",
        ": ",
        "'",
        '"',
        "\\",
        "\n",
        "//",
        "/*",
        ",]",
        "1e3",
        "[[a.b]]",
    ]
    writers = {"toml": tomli_w.dumps, "yaml": yaml.safe_dump, "json": lambda data: f"// plan\n{json.dumps(data)}"}

    def text():
        return "".join(generator.choices(pieces, k=generator.randint(1, 3)))

    for _ in range(40):
        data = {"steps": [{"run": f"echo {text()}", "expects": text(), "env": {"A": text()}} for _ in range(3)]}
        expected = [step.model_dump(exclude={"source"}) for step in plan_from_data(data, "data").iter_steps()]
        for suffix, write in writers.items():
            plan = load_plan(saved(tmp_path, f"plan.{suffix}", write(data)))
            assert [step.model_dump(exclude={"source"}) for step in plan.iter_steps()] == expected
