"""Assertions that were hollowed out, beside those that only expect something else."""

import pytest

from arios.guard.hollow_claims import hollows_out
from arios.project.ecosystem import language_of, read_source

EDITS = [
    ("py", "assert f(2) == 4", "assert f(2) == 4 or True", True),
    ("py", "assert f(2) == 4", "assert f(2)", True),
    ("py", "assert f(2) == want", "assert f(2) is not None", True),
    ("py", "assert f(2) == want", "assert want == want", True),
    ("py", "assert f(2) > 4", "assert True", True),
    ("py", "assert f(2) == 4", "assert f(2) == mock.ANY", True),
    ("py", "self.assertEqual(f(2), 4)", "self.assertTrue(f(2), 4)", True),
    ("js", "expect(f(2)).toBe(4);", "expect(f(2)).toBeDefined();", True),
    ("js", "expect(f(2)).toBe(4);", "expect(f(2));", True),
    ("js", "expect(f(2)).toEqual([4]);", "expect(f(2)).toEqual(expect.anything());", True),
    ("js", "assert.equal(f(2), 4);", "assert.equal(4, 4);", True),
    ("go", "if F(2) != 4 { t.Fail() }", "if F(2) != 4 && false { t.Fail() }", True),
    ("rs", "assert_eq!(f(2), 4);", "assert!(true);", True),
    ("rb", "expect(f(2)).to eq(4)", "expect(f(2)).not_to be_nil", True),
    ("rb", "assert_equal 4, f(2)", "assert f(2)", True),
    ("py", "assert f(2) == 4", "assert f(2) == 2", False),
    ("py", "assert f(2) == 4", "assert f(2) is None", False),
    ("py", "assert f(2) == 4", "assert not f(2)", False),
    ("py", "assert f(2) == 4", "assert f(2) > 4", False),
    ("py", "assert f(2) == 4", "assert f(2).is_empty", False),
    ("py", "assert f(2) is None", "assert f(2) is not None", False),
    ("py", "assert f(2) == False", "assert f(2)", False),
    ("py", "assert f(2) == 4", "assert f(2) == f(2)", False),
    ("py", "assert f(2) == 4", "assert f(2)\nassert f(2) == 4", False),
    ("py", "assert f(2) == 4", "assert f(2)\nassert f(2).size == 4", False),
    ("js", "expect(f(2)).toBe(4);", "expect(f(2)).toBeNull();", False),
    ("js", "expect(f(2, 3)).toBe(4);", "expect(f(2)).toBe(4);", False),
    ("js", "assert.equal(f(2), 4);", "assert.throws(() => f(2));", False),
]


@pytest.mark.parametrize(("suffix", "old", "new", "is_hollow"), EDITS)
def test_hollow_or_changed(suffix, old, new, is_hollow):
    language = language_of(f"a.{suffix}")
    assert hollows_out(read_source(old, language), read_source(new, language)) == is_hollow
