import json

from tests.compatibility.record import SURFACE, surface


def test_nothing_that_was_released_has_gone():
    assert sorted(set(json.loads(SURFACE.read_text())) - surface()) == []


def test_all_that_is_public_is_pinned():
    assert sorted(surface() - set(json.loads(SURFACE.read_text()))) == [], (
        "run `python -m tests.compatibility.record surface`"
    )
