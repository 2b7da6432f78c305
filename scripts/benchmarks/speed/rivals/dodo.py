"""doit: a task for each command in commands.json."""

import json
from collections.abc import Iterator
from pathlib import Path


def task_step() -> Iterator[dict[str, object]]:
    for number, argv in enumerate(json.loads(Path("commands.json").read_text())):
        yield {"name": str(number), "actions": [argv]}  # A list starts with no other shell around it.
