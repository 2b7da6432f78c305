import pytest

from arios.knowledge.runbooks import add_knowledge
from arios.schema.errors import InvalidInput
from tests.knowledge.builders import plan_of, run, stored

RUNBOOK = """\
---
owner: ops
---
Read this first.

# Operations

## Deploy
Ship to staging.

1. Build it
2. Tag it

```sh
# not a heading
make deploy
```

### Checks
Open the page.

Roll back
---------
~~~
## nor this
~~~

### Checks
Open it again.
"""


@pytest.fixture
def add(knowledge, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def add(text, name="ops.md", encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text.encode(encoding))
        return [entry.id for entry in add_knowledge(knowledge, [path], [])]

    return add


def test_an_item_per_section(knowledge, add):
    assert add(RUNBOOK) == ["ops-ops", "ops-deploy", "ops-checks", "ops-roll-back", "ops-roll-back-checks"]
    deploy = stored(knowledge, "ops-deploy")
    assert deploy["description"] == "Operations > Deploy: Ship to staging."
    assert deploy["action_sequence"] == ["Build it", "Tag it", "# not a heading\nmake deploy"]
    assert "make deploy" in knowledge.learnings_for_task("deploy to staging")[0].text


def test_encoding_and_line_ends_make_no_difference(knowledge, add):
    add(RUNBOOK)
    before = knowledge.store.entries()
    add(RUNBOOK.replace("\n", "\r\n"), encoding="utf-16")
    assert knowledge.store.entries() == before


def test_adding_again_updates_and_keeps_learnings(knowledge, add):
    add("# A\nold\n# B\nb\n# C\nc")
    for source in ("ops-a", "ops-c"):
        run(knowledge, plan_of({"id": "s", "run": "x", "kb_source": source}), "s")
    add("# A\nnew")
    assert [entry.id for entry in knowledge.store.entries()] == ["ops-a", "ops-c"]
    updated = stored(knowledge, "ops-a")
    assert (updated["text"], updated["trust_score"], len(updated["kb_learnings"])) == ("new", 0.95, 1)


def test_runbooks_of_the_same_name_stay_apart(knowledge, add):
    for _ in range(2):
        add("# Start\nthe api", "api/README.md")
        add("# Start\nthe web", "web/README.md")
    assert [entry.item["text"] for entry in knowledge.store.entries()] == ["the api", "the web"]


def test_a_note_is_added_once(knowledge):
    add_knowledge(knowledge, [], ["Seed before e2e", " Seed  before e2e\n"])
    assert [entry.item["description"] for entry in knowledge.store.entries()] == ["Seed before e2e"]


@pytest.mark.parametrize(("text", "name", "message"), [("# A\n", "a.md", "no text"), ("[]", "a.json", "import")])
def test_what_is_no_runbook_is_refused(knowledge, add, text, name, message):
    with pytest.raises(InvalidInput, match=message):
        add(text, name)
    assert not knowledge.store.path.exists()
