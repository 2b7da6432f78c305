import random
import shutil
import sqlite3
from contextlib import closing

import pytest

from arios.knowledge.base import KnowledgeBase
from arios.knowledge.damage import set_aside_if_damaged
from tests.support import REPOSITORY

STORED = REPOSITORY / "tests/knowledge/format-1/knowledge.db"


@pytest.fixture
def broken(project):
    project.write("value", "bad\n")
    project.checkpoint(test_command="grep -qx good value")
    project.commit()
    return project


def state_findings(project):
    findings = project.arios("doctor", "--json").json["findings"]
    return {(finding["name"], finding["status"]) for finding in findings if finding["area"] == "state"}


@pytest.mark.long
def test_a_damaged_knowledge_store_is_set_aside(broken):
    store = broken.write(".git/arios/knowledge.db", "damaged\n" * 1000)
    assert ("knowledge", "error") in state_findings(broken)
    report = broken.arios("recover", "--json", "--agent-command", "echo good >value").json
    (aside,) = store.parent.glob("knowledge.db.damaged-*")
    assert report["status"] == "recovered"
    assert aside.name in " ".join(report["warnings"])
    assert aside.read_text() == "damaged\n" * 1000
    assert ("knowledge", "warning") in state_findings(broken)
    assert broken.arios("knowledge", "list", "--kind", "fix", "--json").json


def test_a_store_is_usable_after_any_block_of_it_is_lost(tmp_path):
    whole = STORED.read_bytes()
    generator = random.Random(3)
    for start in range(0, len(whole), 1024):
        folder = tmp_path / str(start)
        folder.mkdir()
        noise = generator.choice([bytes(1024), generator.randbytes(1024)])
        (folder / "knowledge.db").write_bytes(whole[:start] + noise + whole[start + 1024 :])
        with KnowledgeBase(folder) as knowledge:
            if not set_aside_if_damaged(knowledge.store):
                assert knowledge.store.entries()
                assert all(knowledge.search.find(entry.item["description"], 3) for entry in knowledge.store.entries())


@pytest.mark.parametrize("damage", ["DROP TABLE dead_ends", "UPDATE items SET document = '{'", "SELECT 1"])
def test_damage_that_sqlite_does_not_see(tmp_path, damage):
    shutil.copy(STORED, tmp_path)
    with closing(sqlite3.connect(tmp_path / "knowledge.db")) as connection:
        connection.executescript(damage)
    with KnowledgeBase(tmp_path) as knowledge:
        assert bool(set_aside_if_damaged(knowledge.store)) == (damage != "SELECT 1")


def test_a_sound_store_is_checked_and_used_through_one_connection(tmp_path, monkeypatch):
    shutil.copy(STORED, tmp_path)
    opened = []
    connect = sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda target, **more: opened.append(target) or connect(target, **more))
    with KnowledgeBase(tmp_path) as knowledge:
        assert not set_aside_if_damaged(knowledge.store)
        assert knowledge.store.entries()
    assert len(opened) == 2  # the first only looks at the format


@pytest.mark.parametrize("files", [{"journal.db": "x" * 9000}, {"journal.db": "", "journal.db-wal": "x" * 9000}])
def test_a_damaged_journal_is_never_overwritten(broken, files):
    for name, text in files.items():
        broken.write(f".git/arios/{name}", text)
    ran = broken.arios("recover", "--agent-command", "echo good >value")
    assert "journal.db is damaged" in ran.stderr
    assert {name: broken.read(f".git/arios/{name}") for name in files} == files
    assert broken.read("value") == "bad\n"
