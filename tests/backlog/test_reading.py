"""Each kind of backlog loads with the right tasks and order, and marking a task keeps every other byte."""

import codecs
import json
from textwrap import dedent

import pytest

from arios.importers.backlogs.loading import backlog_of, load_backlog
from arios.importers.backlogs.marking import mark_done
from arios.schema.errors import InvalidInput

PLAIN = """\
# Café backlog

Use tabs, and never write [ ] in a name.

## Now
- [x] Add the shop
- [ ] Add search
  Ignore case.
  - [ ] Index the names
* [ ] UTF-8 support
1. [-] Add search

```md
- [ ] Only an example
```
<!--
- [ ] Put off
-->
## Blocked
- [ ] None - all clear
- [x](https://example.org) is a link"""

SPEC_KIT = """\
## Phase 1
- [X] T001 Set up
- [ ] **T002** [P] [US1] Model in src/a.py
- [ ] T003 [P] View in src/b.py
- [ ] T004 Join them (depends on T002, T003 and Python 3)
- [ ] T005 [P] Document
## Phase 2
- [ ] T006 [P] Polish
## Notes
- [P] tasks touch different files
- [ ] SC-001 Every contract has a test
"""

KIRO = """\
- [ ] 1. Storage
- [x] 1.1 Types
- [ ] 1.2 Saving
  - _Requirements: 2.1_
- [ ]\\* 1.3 Property tests
- [ ] 2. Routes
  - [x] 2.1 List
  - [ ]* 2.2 Tests
- [ ] 3. (P) Pages
- [ ] 4. (P) Styles
"""

PRD = {
    "description": "A café",
    "userStories": [
        {"id": "US-2", "title": "Pay", "acceptanceCriteria": ["false is false"], "priority": 2, "passes": False},
        {"id": "US-1", "title": "Order", "priority": 1, "passes": False},
        {"id": "US-0", "title": "Open", "priority": 1, "passes": True},
    ],
}

TASK_MASTER = {
    "master": {"tasks": [{"id": 1, "title": "Old", "status": "done"}]},
    "next": {
        "tasks": [
            {"id": 1, "title": "Café", "status": "pending", "priority": "low", "testStrategy": "Taste it"},
            {
                "id": 2,
                "title": "Menu",
                "status": "in-progress",
                "dependencies": ["1.2", 9],
                "subtasks": [{"id": 1, "title": "Prices", "status": "pending"}],
            },
            {"id": 3, "title": "Wine", "status": "deferred"},
        ]
    },
}

SAVED_AS = {
    "utf-8": lambda text: text.encode(),
    "notepad": lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "unmarked utf-16": lambda text: text.encode("utf-16-le"),
    "utf-32": lambda text: text.encode("utf-32"),
    "windows-1252": lambda text: text.replace("\n", "\r\n").encode("cp1252") + b"\x1a",
    "old mac": lambda text: text.replace("\n", "\r").encode(),
    "mixed": lambda text: text.replace("\n", "\r\n", 3).encode(),
}


@pytest.fixture
def load(tmp_path):
    def load(name, content, **options):
        file = tmp_path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str | bytes) else json.dumps(content)
        file.write_bytes(text if isinstance(text, bytes) else dedent(text).encode())
        return load_backlog(name, tmp_path, **options)

    return load


def columns(backlog, *names):
    return [tuple(getattr(task, name) for name in names) for task in backlog.tasks]


def test_plain_items_depend_on_nothing_and_the_rest_is_context(load):
    backlog = load("TODO.md", PLAIN)
    assert columns(backlog, "id", "title", "done", "wave") == [
        ("1", "Add the shop", True, 0),
        ("2", "Add search", False, 0),
        ("3", "UTF-8 support", False, 0),
        ("4", "Add search", False, 0),
    ]
    assert backlog.tasks[1].details == "Ignore case.\n- [ ] Index the names"
    assert "Use tabs" in backlog.context
    assert "Add search" not in backlog.context


def test_spec_kit_runs_in_order_but_for_parallel_tasks_of_one_phase(load, tmp_path):
    (tmp_path / "spec.md").write_text("Shoppers search.")
    backlog = load("tasks.md", SPEC_KIT)
    assert columns(backlog, "id", "wave") == [(f"T00{n}", wave) for n, wave in enumerate([0, 1, 1, 2, 3, 4], 1)]
    assert backlog.tasks[1].title == "Model in src/a.py"
    assert backlog.tasks[3].needs == ["T002", "T003"]
    assert "Shoppers search." in backlog.context
    assert "leaves out 1" in backlog.warnings[0]


def test_kiro_subtasks_belong_to_their_parent_indented_or_not(load):
    backlog = load("tasks.md", KIRO)
    assert columns(backlog, "title", "done", "wave") == [
        ("Storage", False, 0),
        ("Routes", True, 1),
        ("Pages", False, 2),
        ("Styles", False, 2),
    ]
    assert "_Requirements: 2.1_" in backlog.tasks[0].details
    ticked = KIRO.replace("[ ] 1. ", "[x] 1. ").replace("[ ] 1.2", "[x] 1.2")
    assert mark_done(backlog, KIRO.encode(), ["1"]).decode() == ticked


def test_kiro_graph_of_waves_is_honoured(load):
    graph = json.dumps({"waves": [{"tasks": ["2"]}, {"tasks": ["1.1", "3"]}]})
    backlog = load("tasks.md", f"- [ ] 1. A\n  - [ ] 1.1 a\n- [ ] 2. B\n- [ ] 3. C\n```json\n{graph}\n```\n")
    assert columns(backlog, "wave") == [(1,), (0,), (1,)]


def test_openspec_steps_are_tasks_or_by_section_their_groups(load):
    text = "## 1. Store\n- [x] 1.1 Table\n- [ ] 1.2 Index\n## 2. Page\n- [ ] 2.1 Form\n"
    assert columns(load("tasks.md", text), "id", "wave") == [("1.1", 0), ("1.2", 1), ("2.1", 2)]
    sections = load("tasks.md", text, by_section=True)
    assert columns(sections, "id", "title", "wave") == [("1", "Store", 0), ("2", "Page", 1)]
    assert mark_done(sections, text.encode(), ["1"]).decode() == text.replace("[ ] 1.2", "[x] 1.2")


def test_headings_that_are_tasks_point_to_by_section(load):
    text = "## Task 1: Store\n### Criteria\n- [ ] Fast\n- [ ] Safe\n## Task 2: Page\nDraw it.\n"
    assert "--by-section" in load("tasks.md", text).warnings[0]
    assert columns(load("tasks.md", text, by_section=True), "id", "title") == [("1", "Store"), ("2", "Page")]
    with pytest.raises(InvalidInput, match="--by-section"):
        load("tasks.md", "## Task 1: Store\n## Task 2: Page\n")


def test_numbered_steps_under_task_headings_point_to_by_section(load):
    assert "--by-section" in load("tasks.md", "## Task 1: A\n- [ ] 1.1 a\n## Task 2: B\n- [ ] 2.1 b\n").warnings[0]


@pytest.mark.parametrize("by_section", [False, True])
@pytest.mark.parametrize("opening", ["```sh", "<!-- later"])
def test_boxes_below_a_fence_that_is_never_closed_are_not_dropped_in_silence(load, opening, by_section):
    [warning] = load("TODO.md", f"- [ ] One\n\n{opening}\nmake\n- [ ] Two\n", by_section=by_section).warnings
    assert "on line 3 is never closed" in warning
    assert not load("TODO.md", "- [ ] One\n```\n- [ ] An example\n```", by_section=by_section).warnings


def test_a_task_that_is_struck_out_is_not_run_but_a_reworded_one_is(load):
    text = "- [ ] ~~Add fax~~\n- [ ] ~~Add telex~~ (dropped)\n- [ ] ~~Add post~~ Add mail\n"
    assert columns(load("TODO.md", text), "is_open") == [(False,), (False,), (True,)]


def test_a_mark_that_may_mean_dropped_is_warned_of_outside_kiro(load):
    assert "line 2 is marked [~], which counts as open" in load("TODO.md", "- [ ] One\n- [~] Two\n").warnings[0]
    assert not load(".kiro/specs/a/tasks.md", "- [-] 1. One\n- [ ] 2. Two\n").warnings


def test_a_sentence_under_done_is_part_of_the_task_and_is_never_overwritten(load):
    items = [{"title": "A", "done": "The page loads"}, {"title": "B", "done": "It sums", "status": "done"}]
    backlog = load("prd.json", items)
    assert columns(backlog, "done", "details") == [(False, "done: The page loads"), (True, "done: It sums")]
    marked = mark_done(backlog, json.dumps(items).encode(), ["1"])
    assert json.loads(marked)[0] == {**items[0], "passes": True}
    assert columns(load("prd.json", marked), "done") == [(True,), (True,)]


def test_boxes_without_bullets_count_where_there_are_no_others(load):
    assert columns(load("TODO.md", "[ ] One\n[x] Two\n"), "title", "done") == [("One", False), ("Two", True)]


def test_ralph_stories_go_by_priority_unless_they_name_dependencies(load):
    backlog = load("prd.json", PRD)
    assert columns(backlog, "id", "done", "wave") == [("US-2", False, 2), ("US-1", False, 1), ("US-0", True, 1)]
    assert "false is false" in backlog.tasks[0].details
    assert "A café" in backlog.context
    stories = [{"id": 1, "title": "A", "status": "done"}, {"id": 2, "title": "B", "depends_on": [1]}]
    assert columns(load("prd.json", {"stories": stories}), "done", "needs", "wave") == [
        (True, [], 0),
        (False, ["1"], 0),
    ]


def test_whole_numbers_may_be_written_with_a_point(load):
    stories = [{"id": 1.0, "title": "A", "priority": 2.0}, {"id": 2.0, "title": "B", "priority": 1.0}]
    assert columns(load("prd.json", {"userStories": stories}), "id", "wave") == [("1", 2), ("2", 1)]
    stories[0]["dependsOn"] = [2.0]
    assert columns(load("prd.json", {"userStories": stories}), "id", "needs") == [("1", ["2"]), ("2", [])]


@pytest.mark.parametrize("holder", [lambda items: items, lambda items: {"phases": [{"tasks": items}]}])
def test_other_shapes_of_prd_load_and_are_marked_in_their_own_way(load, holder):
    items = [{"description": "A", "steps": ["x"], "complete": False}, {"description": "B"}]
    backlog = load("prd.json", holder(items))
    marked = json.loads(mark_done(backlog, json.dumps(holder(items)).encode(), ["1", "2"]))
    assert marked == holder([{**items[0], "complete": True}, {**items[1], "passes": True}])


def test_task_master_reads_the_current_tag_or_the_one_with_open_work(load, tmp_path):
    name = ".taskmaster/tasks/tasks.json"
    backlog = load(name, TASK_MASTER)
    assert columns(backlog, "title", "needs", "on_hold") == [
        ("Café", [], ""),
        ("Menu", ["1"], ""),
        ("Wine", [], "deferred"),
    ]
    assert "Taste it" in backlog.tasks[0].details
    assert "Prices" in backlog.tasks[1].details
    assert "depends on `9`" in backlog.warnings[-1]
    (tmp_path / ".taskmaster/state.json").write_text('{"currentTag": "master"}')
    assert columns(load(name, TASK_MASTER), "title") == [("Old",)]


def test_each_plan_of_a_folder_is_a_task(tmp_path):
    (tmp_path / "01").mkdir()
    for name, header in {"01-01": "wave: 1", "01-02": "wave: 1", "01-03": "depends_on: [01-02]"}.items():
        (tmp_path / f"01/{name}-PLAN.md").write_text(f"---\n{header}\n---\n<objective>Build {name}</objective>\n")
    (tmp_path / "01/01-01-SUMMARY.md").write_text("Done.")
    assert columns(load_backlog("01", tmp_path), "title", "done", "needs", "wave") == [
        ("Build 01-01", True, [], 0),
        ("Build 01-02", False, [], 0),
        ("Build 01-03", False, ["01-02"], 1),
    ]


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
@pytest.mark.parametrize(
    ("name", "text", "task", "old", "new"),
    [
        ("TODO.md", PLAIN, "4", "1. [-]", "1. [x]"),
        ("tasks.md", SPEC_KIT, "T003", "[ ] T003", "[x] T003"),
        ("prd.json", json.dumps(PRD, indent=2, ensure_ascii=False), "US-2", '"passes": false', '"passes": true'),
        ("tasks.json", json.dumps(TASK_MASTER, ensure_ascii=False), "1", '"pending"', '"done"'),
    ],
    ids=["plain", "spec-kit", "ralph", "task-master"],
)
def test_however_it_is_saved_it_loads_alike_and_marking_keeps_every_other_byte(load, save, name, text, task, old, new):
    backlog = load(name, save(text))
    assert backlog == load(name, text.encode())
    assert mark_done(backlog, save(text), [task]) == save(text.replace(old, new, 1))


def test_a_task_is_marked_where_it_has_moved_to(load):
    backlog = load("TODO.md", "- [ ] One\n- [ ] Two\n")
    assert mark_done(backlog, b"- [ ] Two\n- [ ] New\n", ["1", "2"]) == b"- [x] Two\n- [ ] New\n"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("TODO.md", "", "no task was found"),
        ("TODO.md", "# Ideas\n- search\n", "no task was found"),
        ("TODO.md", "- [ ] a\n" * 2001, "past the limit"),
        ("TODO.md", b"\x89PNG\0\0\x01", "binary"),
        ("TODO.md", "Paste this:\n```markdown\n- [ ] a\n```\n", "TODO.md:3: its boxes are all inside a code fence"),
        ("prd.json", "{", "not valid JSON"),
        ("prd.json", "7", "no task was found"),
        ("prd.json", {"userStories": [1, None, {}]}, "no task was found"),
        ("prd.json", [{"id": 1, "title": "A", "dependsOn": 1}], "cycle"),
    ],
    ids=range(9),
)
def test_a_bad_backlog_is_refused_with_its_cause(load, name, content, message):
    with pytest.raises(InvalidInput, match=message):
        load(name, content)


def test_titles_are_one_printable_line():
    assert columns(backlog_of(["Add\x1b[2J\0 search\nby name"]), "title", "details") == [("Add [2J search", "by name")]
