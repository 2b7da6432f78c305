"""Which source a debug prompt shows when there is more than fits."""

import itertools
import sys

import pytest

from tests.agents.test_prompts import prompt_for

LANGUAGES = {
    "python": (
        "def other_{0}(items):\n    return [item + {0} for item in items]\n",
        "def halves(items):\n    return list(map(divide, items))\n",
        "def divide(item):\n    return item / 3\n",
        "shop/lists.py",
        {
            "test_a.py": "import shop\ndef test_a():\n    assert shop.halves([4]) == [2]\n",
            "shop/__init__.py": "from .lists import *\n",
        },
    ),
    "typescript": (
        "export function other{0}(items) {{\n  return items.map((item) => item + {0});\n}}\n",
        "export const halves = (items) => items.map(divide);\n",
        "function divide(item) {\n  return item / 3;\n}\n",
        "src/lists.ts",
        {
            "a.test.ts": "import { halves } from './src';\nit('a', () => {\n  expect(halves([4])).toEqual([2]);\n});\n",
            "src/index.ts": "export * from './lists';\n",
        },
    ),
    "go": (
        "func Other{0}(item int) int {{\n\treturn item + {0}\n}}\n",
        "func Half(item int) int {\n\treturn divide(item)\n}\n",
        "func divide(item int) int {\n\treturn item / 3\n}\n",
        "lists.go",
        {"a_test.go": "func TestA(t *testing.T) {\n\tgot := Half(4)\n\tif got != 2 { t.Error(got) }\n}\n"},
    ),
}


@pytest.mark.parametrize("language", LANGUAGES)
def test_what_the_assertion_calls_is_followed_into_a_large_file(project, language):
    filler, called, helper, path, files = LANGUAGES[language]
    padding = ["".join(map(filler.format, range(start, start + 400))) for start in (0, 400, 800)]
    project.write(path, "".join([padding[0], called, padding[1], helper, padding[2]]))
    for name, text in files.items():
        project.write(name, text)
    prompt = prompt_for(project, {"message": "wrong", "file": next(iter(files)), "line": 3})
    assert called in prompt
    assert helper in prompt
    assert len(prompt.encode()) <= 32_000


STEPS = "".join(f"def step_{n}(item):\n    if item:\n        return item + {n}\n    return 0\n\n" for n in range(1000))


def prompt_after_running_all(project, test, sources):
    """The prompt for a test that ran every line of the sources, which is far more than fits."""
    project.write("test_a.py", f"import main\n{test}\n")
    for name, text in sources.items():
        project.write(name, text)
    called = {name: range(1, text.count("\n") + 1) for name, text in sources.items() if "def " in text}
    failure = {"message": "wrong", "file": "test_a.py", "line": 3, "test": "test_a.py::" + test[4 : test.index("(")]}
    return prompt_for(project, failure, options={"called": called})


def test_of_all_that_ran_the_function_that_the_test_speaks_of_is_shown_whole_with_its_imports(project):
    function = "def round_price(value):\n" + "".join(f"    value += {n}\n" for n in range(40))
    sources = {"main.py": f'"""A shop."""\nimport decimal\n\n{STEPS}{function}\n{STEPS.replace("step_", "more_")}'}
    prompt = prompt_after_running_all(project, "def test_prices_are_rounded():\n    assert main.go()", sources)
    assert function in prompt
    assert "import decimal\n" in prompt


def test_the_constants_of_the_class_that_the_test_is_named_after_are_shown(project):
    reader = "class HTMLReader:\n    PATTERN = '<.*>'\n\n    def go(self):\n        return self.PATTERN\n"
    others = "".join(reader.replace("HTMLReader", f"Step{n}").replace("<.*>", "other") for n in range(600))
    prompt = prompt_after_running_all(
        project, "def test_reader():\n    assert 0", {"main.py": others + reader + others}
    )
    assert "PATTERN = '<.*>'" in prompt


def test_of_many_classes_alike_the_one_that_the_test_names_is_shown_whole(project):
    names = ["".join(letters).title() for letters in itertools.permutations("abdeko", 5)]
    locale = "class {0}Locale(Locale):\n    past = 'before in {0}'\n    days = ['one in {0}']\n\n"
    base = "class Locale:\n    def describe(self):\n        return self.past\n"
    sources = {"main.py": base + "".join(map(locale.format, names))}
    test = f"def test_{names[500].lower()}_locale():\n    assert main.Locale().describe()"
    assert locale.format(names[500]).strip() in prompt_after_running_all(project, test, sources)


def test_the_rest_of_a_file_that_ran_comes_before_small_files_that_did_not(project):
    outside_definitions = "".join(f"register('plugin number {n}')\n" for n in range(200))
    steps = STEPS[: STEPS.index("def step_50(")]
    for number in range(19):
        project.write(f"near{number}.py", steps.replace("step_", "other_")[:2400].rpartition("def")[0])
    imports = "".join(f"import near{number}\n" for number in range(19))
    sources = {"main.py": imports + steps + outside_definitions}
    assert outside_definitions in prompt_after_running_all(project, "def test_a():\n    assert main.go()", sources)


def test_a_long_docstring_gives_way_to_the_code_below_it(project):
    docstring = '    """' + "".join(f"Paragraph {n} says much about very little.\n" for n in range(900)) + '"""\n'
    sources = {"main.py": f"def go(value):\n{docstring}    return value / 3\n"}
    prompt = prompt_after_running_all(project, "def test_a():\n    assert main.go(4) == 2", sources)
    assert "def go(value):" in prompt
    assert "return value / 3" in prompt


def test_a_long_table_is_shown_where_the_missing_entry_belongs(project):
    entries = "".join(f'    "W{n:04}": 1,\n' for n in range(0, 9000, 3))
    sources = {
        "main.py": f"from words import KINDS\n{STEPS}def kind(word):\n    return KINDS.get(word)\n",
        "words.py": f"KINDS = {{\n{entries}}}\n",
    }
    prompt = prompt_after_running_all(project, "def test_a():\n    assert main.kind('W6001')", sources)
    assert '"W6000": 1,\n    "W6003": 1,' in prompt


def test_the_code_that_words_the_error_is_shown_though_no_name_leads_to_it(project):
    complaint = 'def other(key):\n    raise ValueError(f"expected a value after {key}, and found none")\n'
    project.write("main.py", STEPS + complaint + STEPS.replace("step_", "more_"))
    project.write("test_a.py", "import main\n")
    message = "want:\nexpected a value after port, and found none"
    assert complaint in prompt_for(project, {"message": message, "file": "test_a.py", "line": 1})


def test_a_minified_file_is_cut_to_its_start(project):
    project.write("app.js", "".join(f"function step{n}(item){{return item+{n}}}" for n in range(1500)))
    prompt = prompt_for(project, {"message": "step1000 failed", "file": "app.js", "line": 1})
    assert "function step0(item)" in prompt
    assert "step1499" not in prompt


def test_a_module_about_locks_is_no_lock_file(project):
    project.write("it.test.js", "require('./file-lock').take()\n")
    project.write("file-lock.js", "exports.take = () => 'never released'\n")
    assert "never released" in prompt_for(project, {"message": "wrong", "file": "it.test.js", "line": 1})


@pytest.mark.parametrize("message", ["wrong", "uv.lock is out of date"])
def test_a_lock_file_or_a_changelog_is_shown_only_if_a_failure_names_it(project, message):
    project.write("test_a.py", "FILES = ['uv.lock', 'CHANGES.rst']\n")
    project.write("uv.lock", "locked-entry\n")
    project.write("CHANGES.rst", "old-news\n")
    changes = "diff --git a/CHANGES.rst b/CHANGES.rst\n+old-news\n"
    prompt = prompt_for(project, {"message": message, "file": "test_a.py"}, options={"recent_changes": changes})
    assert ("locked-entry" in prompt) == ("uv.lock" in message)
    assert "old-news" not in prompt


@pytest.mark.long
def test_a_function_that_no_name_leads_to_is_shown_because_pytest_ran_it(project):
    filler = "".join(f"def step_{n}(item):\n    return item + {n}\n" for n in range(2000))
    project.write("steps.py", filler.replace("item + 1500", "item / 3"))
    project.write("chain.py", "def apply(n):\n    return getattr(__import__('steps'), f'step_{1500}')(n)\n")
    project.write("test_chain.py", "from chain import apply\n\ndef test_half():\n    assert apply(4) == 2\n")
    project.checkpoint(test_command=f"{sys.executable} -m pytest -q -p no:cacheprovider")
    project.commit()
    project.commit()
    saved = project.outside / "prompt"
    project.arios("recover", "--max-attempts", "1", "--agent-command", f"cat > {saved}")
    assert "def step_1500(item):\n    return item / 3" in saved.read_text()
