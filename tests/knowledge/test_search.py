import sys
from importlib.util import find_spec

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from arios.knowledge.base import DEBUG_BYTES, PLAN_BYTES, KnowledgeBase
from tests.knowledge.builders import item, load

ITEMS = [
    item("deploy", "Deployment to the staging cluster"),
    item("config", "Call parseConfigFile before load_user_settings"),
    item("cafe", "Réinitialiser la base de données"),
    item("japanese", "データベースの移行を実行する"),
    item("chinese", "重新启动服务器"),
    item("korean", "데이터베이스를 백업합니다"),
    item("hindi", "सर्वर को फिर से शुरू करें"),
    item("russian", "Перезапустить сервер"),
    item("login", "Authentication", action_sequence=["rotate the keys"], notes={"deep": ["zebra"]}),
    item("port", "Start the app", kb_learnings=[{"original_error": "EADDRINUSE: test failed with an error"}]),
]
needs_the_extra = pytest.mark.skipif(not find_spec("fastembed"), reason="needs the `semantic` extra")


@pytest.fixture
def knowledge(knowledge):
    load(knowledge, ITEMS)
    return knowledge


def found(knowledge, text):
    return [entry.id for entry in knowledge.search.find(text, 3)]


def test_finds_words_in_any_form_and_script(knowledge):
    expected = {
        "how do I deploy?": "deploy",
        "clusters": "deploy",
        "parse file": "config",
        "loadUserSettings": "config",
        "PARSECONFIGFILE": "config",
        "reinitialiser donnees": "cafe",
        "donne\u0301es": "cafe",
        "移行": "japanese",
        "服务器": "chinese",
        "启": "chinese",
        "데이터베이스": "korean",
        "सर्वर": "hindi",
        "СЕРВЕР": "russian",  # noqa: RUF001
        "auth": "login",
        "rotating": "login",
        "zebra": "login",
        "eaddrinuse": "port",
        'staging" OR NEAR(': "deploy",
    }
    assert {text: found(knowledge, text) for text in expected} == {text: [name] for text, name in expected.items()}


def test_titles_outrank_bodies_and_an_id_outranks_both(knowledge):
    load(knowledge, [item("a", "Cache", action_sequence=["redis"]), item("b", "Redis", action_sequence=["cache"])])
    assert found(knowledge, "redis") == ["b", "a"]
    assert found(knowledge, "b")[0] == "b"


def test_in_a_large_store_a_common_word_still_orders_the_matches(knowledge):
    common = [item(f"a{number}", "restart service") for number in range(1000)]
    rare = [item(f"b{number}", f"redis {'service' if number == 20 else 'daemon'}") for number in range(40)]
    load(knowledge, [*common, *rare, *(item(f"c{number}", "filler") for number in range(1100))])
    assert found(knowledge, "redis service")[0] == "b20"
    assert len(found(knowledge, "restart service")) == 3


@settings(max_examples=100, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(text=st.text(st.characters(exclude_categories=()) | st.sampled_from("\"'*():^-+{}\0 ")))
@example(text="title: AND NOT * \udcff \uff02 😀")
@example(text="word " * 50_000 + " ".join(map(str, range(5000))))
def test_any_query_is_safe(knowledge, text):
    assert len(found(knowledge, text)) <= 3
    assert len(knowledge.learnings_for(text)) <= 4


def test_prompts_get_only_what_is_relevant(knowledge):
    assert knowledge.learnings_for("test failed with an error: total is NaN in cart.js, expected twelve") == []
    [learning] = knowledge.learnings_for("Error: listen EADDRINUSE on socket, at Server.setupListenHandle")
    assert learning.knowledge_id == "port"


def test_prompts_carry_warnings_and_learnings_under_their_cap(knowledge):
    learning = {"original_error": "鍵 " * 5000, "recovery_approach": "vacuum first"}
    huge = {"trust_score": 0.6, "kb_learnings": [learning] * 4, "action_sequence": ["x" * 999] * 9}
    load(knowledge, [item(f"huge-{number}", "Compact the archive", **huge) for number in range(20)])
    for learnings, cap in [
        (knowledge.learnings_for("compact archive"), DEBUG_BYTES),
        (knowledge.learnings_for_task("compact archive"), PLAN_BYTES),
    ]:
        assert 1 < len(learnings) <= 6
        assert sum(len(learning.text.encode()) for learning in learnings) <= cap
        assert "trust 0.60" in learnings[0].text
        assert "vacuum first" in learnings[0].text


def test_without_the_extra_it_falls_back_and_says_so_once(knowledge, monkeypatch):
    monkeypatch.delenv("ARIOS_EMBEDDINGS")
    monkeypatch.setitem(sys.modules, "fastembed", None)
    notices = []
    for _ in range(2):
        with KnowledgeBase(knowledge.store.path.parent, notices.append) as again:
            assert found(again, "deploy") == found(again, "staging") == ["deploy"]
    assert len(notices) == 1
    assert "arios[semantic]" in notices[0]


@needs_the_extra
def test_without_its_model_it_falls_back_and_says_so_once(knowledge, monkeypatch, tmp_path):
    monkeypatch.setenv("ARIOS_EMBEDDINGS", str(tmp_path))
    notices = []
    with KnowledgeBase(knowledge.store.path.parent, notices.append) as again:
        assert found(again, "deploy") == found(again, "staging") == ["deploy"]
    assert len(notices) == 1
    assert "model.onnx" in notices[0]


@needs_the_extra
def test_semantic_search_finds_by_meaning_and_follows_changes(knowledge, monkeypatch):
    monkeypatch.delenv("ARIOS_EMBEDDINGS")
    if not knowledge.search.is_semantic:
        pytest.skip("the model can't be downloaded")
    query = "signing in with a password"
    assert knowledge.search.find(query, 3, keywords_only=True) == []
    assert found(knowledge, query)[0] == "login"
    load(knowledge, [item("fonts", "Bake sourdough bread")])
    assert knowledge.store.query("SELECT count(*) FROM embeddings") == [(len(ITEMS),)]
    assert found(knowledge, "a recipe for a loaf")[0] == "fonts"
    load(knowledge, [item("fonts", "Choose a typeface")])
    assert "fonts" not in found(knowledge, "a recipe for a loaf")
