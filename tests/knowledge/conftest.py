import pytest

from arios.knowledge.base import KnowledgeBase


@pytest.fixture
def knowledge(tmp_path):
    with KnowledgeBase(tmp_path / "state") as base:
        yield base


@pytest.fixture
def other(tmp_path):
    """A teammate's knowledge base."""
    with KnowledgeBase(tmp_path / "other state") as base:
        yield base
