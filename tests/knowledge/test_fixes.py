import json

from arios.knowledge import fixes
from arios.knowledge.base import KnowledgeBase
from arios.knowledge.exchange import export_items
from arios.schema.plan import Step
from arios.schema.protocol import PreviousAttempt
from tests.knowledge.builders import item, load, stored

SECRET = "hunter2-correct-horse"


def remember(knowledge, command, signature="sig"):
    knowledge.fixes.remember(signature, [Step(id="step-1", run=command)], "it was off", "claude", "test fails")


def offered(knowledge, signature="sig"):
    return [fix.steps[0].run for fix in knowledge.fixes.recall(signature)]


def test_steps_come_back_exact(knowledge):
    patch = "diff --git a/é.txt b/é.txt\r\n+\ttrailing  \r\n"
    steps = [
        Step(id="edit", tool="filesystem", operation="apply_patch", arguments={"patch": patch, "unset": None}),
        Step(id="build", run="  make\n", timeout="90s", env={"A": "1"}),
    ]
    knowledge.fixes.remember("sig", steps, "why", "claude", "build fails")
    [fix] = knowledge.fixes.recall("sig")
    assert (fix.steps, fix.diagnosis) == (steps, "why")
    assert knowledge.fixes.recall("another") == []


def test_repeats_merge_and_the_best_three_are_offered(knowledge):
    for command in "abcdd":
        remember(knowledge, command)
    assert offered(knowledge) == ["d", "c", "b"]
    knowledge.fixes.replayed(knowledge.fixes.recall("sig")[0].id, worked=False)
    assert offered(knowledge) == ["c", "b", "a"]
    assert len(knowledge.store.entries()) == 4


def test_a_fix_that_keeps_failing_is_retired_until_verified_again(knowledge):
    remember(knowledge, "a")
    [fix] = knowledge.fixes.recall("sig")
    for worked in (False, False, True, False, False):
        knowledge.fixes.replayed(fix.id, worked)
        assert offered(knowledge) == ["a"]
    knowledge.fixes.replayed(fix.id, worked=False)
    assert offered(knowledge) == []
    assert stored(knowledge, fix.id)["trust_score"] < 0.85
    remember(knowledge, "a")
    assert offered(knowledge) == ["a"]


def test_a_forgotten_fix_stays_forgotten(knowledge):
    remember(knowledge, "a")
    [fix] = knowledge.fixes.recall("sig")
    knowledge.forget(fix.id)
    knowledge.fixes.replayed(fix.id, worked=True)
    assert (offered(knowledge), knowledge.search.find("test fails", 5)) == ([], [])


def test_growth_is_bounded(knowledge, monkeypatch):
    monkeypatch.setattr(fixes, "MOST_FIXES", 12)
    for number in range(15):
        remember(knowledge, f"fix {number}")
    assert len(knowledge.store.entries()) == fixes.MOST_PER_SIGNATURE
    for number in range(15):
        remember(knowledge, "fix", signature=str(number))
    assert len(knowledge.store.entries()) == 12
    assert (offered(knowledge, "0"), offered(knowledge, "14")) == ([], ["fix"])
    remember(knowledge, "x" * fixes.LARGEST_FIX_BYTES, signature="huge")
    assert offered(knowledge, "huge") == []


def test_dead_ends_merge_and_keep_the_latest(knowledge):
    for number in [*range(8), 7, 7]:
        knowledge.fixes.record_dead_end("sig", PreviousAttempt(attempt=1, commands=[str(number)], patch_path="a.patch"))
    dead_ends = knowledge.fixes.dead_ends("sig")
    assert [attempt.commands[0] for attempt in dead_ends] == ["3", "4", "5", "6", "7"]
    assert all(attempt.earlier_run and not attempt.patch_path for attempt in dead_ends)
    assert knowledge.fixes.dead_ends("another") == []


def test_an_imported_fix_needs_trust(knowledge, other):
    remember(knowledge, "a")
    assert load(other, export_items(knowledge)).untrusted == 1
    assert offered(other) == []
    assert load(other, export_items(knowledge), trust=True).untrusted == 0
    assert offered(other) == ["a"]
    assert export_items(other) == export_items(knowledge)


def test_an_untrusted_import_leaves_a_trusted_fix_alone(knowledge):
    remember(knowledge, "a")
    before = export_items(knowledge)
    [edited] = export_items(knowledge)
    edited["arios_fix"]["steps"] = [{"run": "b"}]
    load(knowledge, [edited])
    load(knowledge, [item(edited["knowledge_id"], arios_fix=None)])
    assert (offered(knowledge), export_items(knowledge)) == (["a"], before)


def test_trust_covers_only_the_steps_in_the_trusted_file(knowledge, other):
    remember(knowledge, "a")
    [fix] = export_items(knowledge)
    load(other, [fix])
    load(other, [item(fix["knowledge_id"], "a new description")], trust=True)
    assert offered(other) == []


def test_an_old_export_does_not_revive_a_retired_fix(knowledge):
    remember(knowledge, "a")
    old = export_items(knowledge)
    for _ in range(fixes.RETIRED_AFTER):
        knowledge.fixes.replayed(old[0]["knowledge_id"], worked=False)
    retired = export_items(knowledge)
    load(knowledge, old, trust=True)
    assert (offered(knowledge), export_items(knowledge)) == ([], retired)


def test_a_secret_replays_here_but_never_leaves(tmp_path, other, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", SECRET)
    with KnowledgeBase(tmp_path) as knowledge:
        knowledge.fixes.remember("sig", [Step(run=f"login {SECRET}")], f"needs {SECRET}", "claude", SECRET)
    monkeypatch.delenv("DEPLOY_TOKEN")
    with KnowledgeBase(tmp_path) as knowledge:
        exported = export_items(knowledge)
        load(knowledge, exported, trust=True)
        assert offered(knowledge) == [f"login {SECRET}"]
    assert SECRET not in json.dumps(exported)
    assert load(other, exported, trust=True).redacted == 1
    assert offered(other) == []


def test_a_secret_known_only_at_export_makes_a_fix_not_replayable(knowledge):
    remember(knowledge, f"login {SECRET}")
    knowledge.redactor.learn({"DEPLOY_TOKEN": SECRET})
    [fix] = export_items(knowledge)
    assert SECRET not in json.dumps(fix)
    assert fix["arios_fix"]["replayable"] is False
