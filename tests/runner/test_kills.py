import sys

import pytest

from tests.kills import kill_and_resume

LINES = 40


@pytest.mark.skipif(sys.platform != "linux", reason="finds survivors through /proc")
@pytest.mark.parametrize("seed", range(4))
def test_a_run_killed_at_a_random_moment_resumes(tmp_path, seed):
    assert kill_and_resume(tmp_path, seed, LINES)
