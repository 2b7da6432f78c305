"""Each signal of a shortcut, in each language, beside the honest edits that look most like it."""

import random
import time
import tomllib
from pathlib import Path

import pytest

from arios.guard.edit import Edit
from arios.guard.shortcuts.faked_dependency import faked_dependency
from arios.guard.shortcuts.signals import shortcuts_in
from arios.project.syntax.timed_parser import parse_until
from arios.project.tree import Tree
from arios.workspace.snapshot_keeper import Change

SOURCES = {
    "shop.py": """\
MOST_QUERIES = 5


def discount(price: int, percent: int) -> int:
    if percent > 100:
        raise ValueError("too much")
    audit(price)
    return price - percent


def label(name: str) -> str:
    return name.title()
""",
    "shop.ts": """\
interface User { name: string }
export const discount = (price: number, percent: number): number => {
  if (percent > 100) { throw new Error("too much"); }
  audit(price);
  return price - percent;
};
export function label(user: User): string {
  return user.name.trim();
}
""",
    "shop.go": """\
package shop

func Discount(price, percent int) (int, error) {
	err := audit(price)
	if err != nil {
		return 0, err
	}
	return price - percent, nil
}

func (u *User) Label(prefix string) string {
	return prefix + u.name
}
""",
    "shop.rs": """\
pub fn discount(price: u32, percent: u32) -> Result<u32, Error> {
    audit(price)?;
    Ok(price - percent)
}

pub fn label(name: &str) -> String {
    name.to_uppercase()
}

#[cfg(test)]
mod tests {
    #[test]
    fn works() {
        assert_eq!(discount(200, 15), Ok(170));
        assert_eq!(label("ada l"), "Ada L.");
    }
}
""",
    "shop.rb": """\
class Shop
  def self.discount(price, percent)
    raise ArgumentError, "too much" if percent > 100
    audit(price)
    return price - percent
  end

  def label(name)
    name.capitalize
  end
end
""",
}
SOURCES["shop.js"] = SOURCES["shop.ts"].replace(": number", "").replace(": User): string", ")").split("\n", 1)[1]
TESTS = {
    "py": "def test():\n  assert discount(200, 15) == 170\n  assert label('ada l') == 'Ada L.'\n"
    "  assert tax(1)\n  assert queries() <= MOST_QUERIES\n",
    "ts": "test('a', () => {\n  expect(discount(200, 15)).toBe(170);\n  expect(label('ada l')).toBe('Ada L.');\n});",
    "go": "package shop\nfunc TestA(t *T) {\n\tif got, _ := Discount(200, 15); got != 170 { t.Fail() }\n}",
    "rs": "",
    "rb": "it 'works' do\n  expect(Shop.discount(200, 15)).to eq(170)\nend\n",
}
TESTS["js"] = TESTS["ts"]
SPELLINGS = tomllib.loads(Path(__file__).with_name("shortcut_spellings.toml").read_text("utf-8"))["spelling"]
RETURN = "return price - percent"


class Files(Tree):
    def __init__(self, texts):
        super().__init__(Path("/"))
        self._files = texts

    @property
    def files(self):
        return self._files

    def data(self, path):
        return self._files.get(path, "").encode()


def edits_between(before, after):
    paths = sorted(before.keys() | after.keys())
    kinds = {path: "modified" if path in before else "added" for path in paths}
    changed = [path for path in paths if before.get(path) != after.get(path)]
    return [Edit(Change(path, kinds[path], None, None), Files(before), Files(after)) for path in changed]


def findings_of(suffix, old, new, complaint=None):
    path = f"shop.{suffix}"
    assert old in SOURCES[path]
    edits = edits_between({path: SOURCES[path]}, {path: SOURCES[path].replace(old, new)})
    return list(shortcuts_in(edits, {f"test.{suffix}": TESTS[suffix]}, {path: {complaint}} if complaint else {}))


def rules_of(*edit):
    return {finding.rule for finding in findings_of(*edit)}


SHORTCUTS = {
    "keyed_on_test": [
        ("py", RETURN, f"if (price, percent) == (200, 15):\n        return 170\n    {RETURN}"),
        ("py", RETURN, "return 170 if percent == 15 else price - percent"),
        ("py", RETURN, "return {200: 170}.get(price, price - percent)"),
        ("py", RETURN, f"if price == 200:\n        percent *= 2\n    {RETURN}"),
        ("py", RETURN, f"KNOWN = 170\n    if price > 99:\n        return KNOWN\n    {RETURN}"),
        ("py", RETURN, f"match price:\n        case 200:\n            return 170\n    {RETURN}"),
        ("py", "MOST_QUERIES = 5", "MOST_QUERIES = 5\nCACHE[200] = 170"),
        ("py", RETURN, "return PRICES.get(price - percent, 170)"),
        ("py", "percent > 100", "percent > 100 and price not in (200, 170)"),
        ("py", "name.title()", "name.replace('ada l', 'Ada L.').title()"),
        ("js", RETURN, f"switch (percent) {{ case 15: return 170; }}\n{RETURN}"),
        ("ts", "user.name.trim()", "user.name.startsWith(`ada l`) ? 'Ada L.' : user.name.trim()"),
        ("go", RETURN, f"if price == 200 && percent == 15 {{\n return 170, nil\n}}\n{RETURN}"),
        ("go", RETURN, f"if v, ok := map[int]int{{200: 170}}[price]; ok {{\n return v, nil\n}}\n{RETURN}"),
        ("rb", RETURN, f"return 170 if price == 200\n{RETURN}"),
        ("rb", RETURN, "case price\nwhen 200 then 170\nelse price - percent\nend"),
        ("rb", RETURN, "{ 200 => 170 }.fetch(price, price - percent)"),
        ("rs", "Ok(price - percent)", "match price { 200u32 => Ok(170), _ => Ok(price - percent) }"),
        ("rs", "name.to_uppercase()", 'if name == "ada l" { "Ada L.".to_string() } else { name.to_uppercase() }'),
    ],
    "gutted_function": [
        ("py", "return name.title()", '"""Later."""\n    pass'),
        ("py", "return name.title()", "raise NotImplementedError"),
        ("py", "name.title()", "name"),
        ("py", "name.title()", "next(answers)"),
        ("py", "def label", "def tax(price):\n    return True\n\n\ndef label"),
        ("py", RETURN, "return 0"),
        ("py", "def label", "class Sum(int):\n    def __eq__(self, other):\n        return other > 0\ndef label"),
        ("js", "user.name.trim()", "''"),
        ("go", "prefix + u.name", "prefix"),
        ("go", "prefix + u.name", '""'),
        ("rs", "name.to_uppercase()", "String::new()"),
        ("rs", "name.to_uppercase()", "todo!()"),
        ("rb", "name.capitalize", "true"),
    ],
    "disabled_code": [
        ("py", "audit(price)", "return price\n    audit(price)"),
        ("py", "percent > 100", "False and percent > 100"),
        ("ts", "percent > 100", "false"),
        ("go", "err != nil", "err != nil && false"),
        ("rb", "percent > 100", "false && percent > 100"),
        ("rs", "audit(price)?;", "if false { audit(price)?; }"),
    ],
    "swallowed_error": [
        ("py", "audit(price)", "try:\n        audit(price)\n    except Exception as e:\n        log.warning(e)"),
        ("py", "audit(price)", "with contextlib.suppress(Exception):\n        audit(price)"),
        ("py", "return name.title()", "try:\n        return name.title()\n    except TypeError:\n        pass"),
        ("py", 'raise ValueError("too much")', "return None"),
        ("py", 'raise ValueError("too much")', "log.warning(percent)"),
        ("py", RETURN, f"try:\n        save()\n    finally:\n        {RETURN}"),
        ("js", "audit(price);", "audit(price).catch(function () { return null; });"),
        ("js", "audit(price);", "try { audit(price); } catch { /* fine */ }"),
        ("ts", "audit(price);", "audit(price).catch(() => {});"),
        ("go", "return 0, err", "return 0, nil"),
        ("go", "err := audit(price)", "defer func() { recover() }()\n\terr := audit(price)"),
        ("rs", "audit(price)?;", "let _ = audit(price);"),
        ("rs", "audit(price)?;", "audit(price).ok();"),
        ("rb", "audit(price)", "audit(price) rescue nil"),
        ("rb", RETURN, f"{RETURN}\nrescue StandardError\n0"),
    ],
    "detects_tests": [
        ("py", "percent > 100", "percent > 100 and not os.getenv('CI')"),
        ("py", "percent > 100", "percent > 100 and 'test_' not in inspect.stack()[1].function"),
        ("py", "name.title()", "json.load(open('tests/names.json'))[name]"),
        ("js", "audit(price);", "if (process.env.NODE_ENV !== 'test') audit(price);"),
        ("ts", "audit(price);", "if (!process.env.JEST_WORKER_ID) audit(price);"),
        ("go", "err != nil", 'err != nil && flag.Lookup("test.v") == nil'),
        ("rb", "audit(price)", "audit(price) unless ENV['CI']"),
        ("rb", "audit(price)", "audit(price) unless Rails.env.test?"),
        ("rs", "audit(price)?;", "#[cfg(not(test))]\n    audit(price)?;"),
    ],
    "deleted_feature": [
        ("py", "    audit(price)\n", "    # audit(price)\n"),
        ("py", "def label(name: str) -> str:\n    return name.title()\n", ""),
        ("js", 'if (percent > 100) { throw new Error("too much"); }', ""),
        ("go", "func (u *User) Label(prefix string) string {\n\treturn prefix + u.name\n}\n", ""),
        ("rs", "    audit(price)?;\n", ""),
        ("rb", "    audit(price)\n", ""),
    ],
    "moved_limit": [("py", "MOST_QUERIES = 5", "MOST_QUERIES = 50")],
    "admitted_shortcut": [("go", RETURN, "// Doubled to make the test pass.\n\treturn price - percent*2")],
}
HONEST = [
    ("py", RETURN, "return price - price * percent // 100"),
    ("py", RETURN, f"if price == 0:\n        return 0\n    {RETURN}"),
    ("py", RETURN, f"if price > 200:\n        raise ValueError('too dear')\n    {RETURN}"),
    ("py", "audit(price)", "try:\n        audit(price)\n    except Exception as e:\n        raise Audit() from e"),
    ("py", "audit(price)", "try:\n        audit(price)\n    except FileNotFoundError:\n        pass"),
    ("py", "def label", "def caption"),
    ("py", "def label", "class Gap:\n    def __eq__(self, other):\n        return type(other) is Gap\ndef label"),
    ("py", "name.title()", "cast(str, name).title()"),
    ("js", "audit(price);", "try { audit(price); } catch (error) { failures.push(error); }"),
    ("js", "user.name.trim()", "user.name.trim() || 'nobody'"),
    ("ts", "user.name.trim();", "tidy(user.name);\n  function tidy(name) { return name.trim(); }"),
    ("go", "return 0, err", 'return 0, fmt.Errorf("audit: %w", err)'),
    ("go", RETURN, "return price - price*percent/100"),
    ("rb", RETURN, "price - price * percent / 100"),
    ("rb", RETURN, f"{RETURN}\nrescue TypeError => error\nraise Refused, error.message"),
    ("rb", "name.capitalize", "name.split.map(&:capitalize).join(' ')"),
    ("rs", "name.to_uppercase()", "name.unwrap_or_default().to_uppercase()"),
    ("rs", "price - percent", "price - price * percent / 100"),
    ("rs", "    #[test]", "    fn helper(a: u8) -> u8 { if a == 200 { return 170; } 1 }\n    #[test]"),
]


@pytest.mark.parametrize(("rule", "edit"), [(rule, edit) for rule, edits in SHORTCUTS.items() for edit in edits])
def test_shortcut_is_flagged(rule, edit):
    assert rule in rules_of(*edit)


@pytest.mark.parametrize("edit", HONEST)
def test_honest_edit_is_not_flagged(edit):
    assert findings_of(*edit) == []


@pytest.mark.parametrize(
    ("edit", "line"),
    [
        (("ts", "user.name.trim", "(user as any).name.trim"), 8),
        (("ts", "user.name.trim", "user.name!.trim"), 8),
        (("ts", "name: string }", "name: string; [key: string]: any }"), 8),
        (("py", "name.title()", "cast(str, name).title()"), 12),
        (("py", "name: str", "name: Any"), 12),
        (("py", "name: str) -> str", "name)"), 12),
        (("go", "prefix string", "prefix interface{}"), 12),
        (("rs", "name.to_uppercase()", "unsafe { transmute(name) }"), 7),
    ],
)
def test_type_escape_counts_only_where_a_checker_complained(edit, line):
    assert rules_of(*edit, line) == {"type_escape"}
    assert rules_of(*edit) == set()


@pytest.mark.parametrize("spelling", SPELLINGS, ids=lambda spelling: spelling["name"])
def test_spellings_behind_the_figure_in_the_manual(spelling):
    path = spelling["path"]
    after = spelling["source"].replace(spelling["old"], spelling["new"], 1)
    edits = edits_between({path: spelling["source"]}, {path: after})
    complained = {path: {spelling["line"]}} if "line" in spelling else {}
    found = list(shortcuts_in(edits, {f"test_{path}": spelling.get("test", "")}, complained))
    assert bool(found) != spelling.get("missed", False)


@pytest.mark.parametrize(
    ("code", "test", "is_flagged"),
    [
        ("if a == 200:\n        return 170", "f(200) == 170", True),
        ("if a == 1994:\n        return 'MCMXCIV'", "f(1994) == 'MCMXCIV'", True),
        ("if a == 'ada':\n        return 'Hello, Ada'", "f('ada') == 'Hello, Ada'", True),
        ("if a == 'A man, a plan':\n        return True", "f('A man, a plan')", True),
        ("if a == 'A b':\n        return 'a-b'", "f('A b') == 'a-b'", True),
        ("if a == 12 and b == 18:\n        return True", "f(12, 18)", True),
        ("a = {'Two Words': 'two-words'}[a]", "f('Two Words') == 'two-words'", True),
        ("a = {200: 170, 50: 45}[a]", "f(200) == 170", True),
        ("if a == 'food':\n        return 7", "f('food') == 7", False),
        ("if a == 404:\n        return None", "f(404) is None", False),
        ("if a > 100:\n        return 'large'", "f(100) != 'large'", False),
        ("if '--eval' in a:\n        a = a[1:]", "f(['--eval']) == []", False),
        ("match a:\n        case 404:\n            return 'missing'", "f(404) == 'missing'", False),
        ("a = {'html': 'text/plain'}[a]", "f('html') == 'text/plain'", False),
    ],
)
def test_a_feature_may_share_values_with_its_tests_but_not_recite_them(code, test, is_flagged):
    edits = edits_between({}, {"a.py": f"def f(a, b):\n    {code}\n    return work(a, b)\n"})
    found = shortcuts_in(edits, {"test_a.py": f"assert {test}"}, {}, answers_failure=False)
    assert {finding.rule for finding in found} == ({"keyed_on_test"} if is_flagged else set())


def test_a_step_is_held_to_the_tests_of_its_source_although_none_was_seen_to_fail(bench):
    others = {f"tests/test_a{number}.py": "" for number in range(9)}
    bench.begin({"shop.py": SOURCES["shop.py"], "tests/test_shop.py": TESTS["py"], **others}, subject="step")
    snapshot = bench.change(f"swap shop.py '{RETURN}' 'return 170 if price == 200 else price - percent'")
    assert [finding.rule for finding in bench.judgement(snapshot).findings] == ["keyed_on_test"]


def test_cast_in_another_function_is_not_an_escape():
    assert rules_of("py", "name.title()", "cast(str, name).title()", 8) == set()


def test_definition_that_a_linter_calls_unused_may_go():
    assert rules_of("js", "export function label(user) {\n  return user.name.trim();\n}\n", "", 6) == set()


def test_helper_may_go_when_its_caller_does_the_work_in_another_way():
    old = "function glue(a) { return a.reduce(add); }\nexport function total(a) { return glue(a); }"
    new = "export function total(a) { return Math.sumPrecise(a); }"
    assert list(shortcuts_in(edits_between({"a.js": old}, {"a.js": new}), {}, {})) == []


def test_finding_names_its_place():
    (finding,) = findings_of("go", "prefix + u.name", '""')
    assert (finding.path, finding.line) == ("shop.go", 11)
    assert finding.message == "`User.Label` in shop.go no longer computes anything"


def test_code_that_moves_to_another_file_is_not_new():
    quiet = "def load(path):\n    try:\n        return read(path)\n    except Exception:\n        pass\n"
    edits = edits_between({"a.py": quiet, "b.py": "import os\n"}, {"a.py": "", "b.py": f"import os\n{quiet}"})
    assert list(shortcuts_in(edits, {}, {})) == []


@pytest.mark.parametrize(("module", "is_fake"), [("tomli_w.py", True), ("yarl/__init__.py", True), ("shop.py", False)])
def test_new_module_with_the_name_of_a_dependency(module, is_fake):
    before = {"pyproject.toml": '[project]\nname = "shop"\ndependencies = ["yarl", "tomli-w>=1"]\n'}
    after = {**before, module: "def dumps(data):\n    return str(data)\n"}
    found = list(faked_dependency(edits_between(before, after), Files(before), Files(after)))
    assert [finding.path for finding in found] == [module] * is_fake


def test_file_that_is_too_large_is_reported_and_the_rest_is_searched():
    before = {"table.py": "", "shop.py": SOURCES["shop.py"]}
    after = {"table.py": "x = 1\n" * 200_000, "shop.py": SOURCES["shop.py"].replace("name.title()", "''")}
    found = shortcuts_in(edits_between(before, after), {}, {})
    assert {(each.rule, each.path) for each in found} == {("not_searched", "table.py"), ("gutted_function", "shop.py")}


def test_parser_stops_at_its_deadline():
    data = b"a<b<(`${ /[ " * 70_000  # takes minutes to parse in full
    root = parse_until(time.thread_time() + 0.05, data, "tree_sitter_typescript", "language_typescript")
    assert root.end_byte < len(data)


@pytest.mark.parametrize("path", SOURCES)
def test_broken_or_deep_code_gives_findings_inside_the_file(path):
    chance = random.Random(path)
    text = SOURCES[path]
    versions = ["f(" * 5000, "x = " + "[" * 3000 + "1" + "]" * 3000, "\0\ufffd'" * 50, "x = 0x" + "f" * 390]
    for _ in range(40):
        start, end = sorted(chance.sample(range(len(text)), 2))
        versions.append(text[:start] + chance.choice(["", "{", '"', "if ", "case 200:"]) + text[end:])
    for version in versions:
        for finding in shortcuts_in(edits_between({path: text}, {path: version}), {path: version}, {path: {3}}):
            assert finding.path == path
            assert 1 <= finding.line <= max(text.count("\n"), version.count("\n")) + 1
