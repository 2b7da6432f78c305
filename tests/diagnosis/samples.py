"""The stored logs, and ways to read them."""

import json
import textwrap
from pathlib import Path

from arios.diagnosis.reader import diagnose

LOGS = Path(__file__).with_name("logs")
EXPECTED = json.loads((LOGS / "expected.json").read_text())
NO_PROJECT = LOGS / "absent"


def stored(name):
    return (LOGS / f"{name}.log").read_bytes()


def read(log, exit_code=None, project=NO_PROJECT, cwd=None):
    return diagnose([log if isinstance(log, bytes) else textwrap.dedent(log).encode()], project, cwd, exit_code)


def totals(diagnosis):
    tests = diagnosis.tests
    return tests and [tests.passed, tests.failed, tests.skipped]
