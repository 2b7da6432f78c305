"""What a keyword search of 10,000 items adds to the time of `arios knowledge stats` on an empty store.

    python scripts/benchmarks/search.py CATALOG [QUERIES]

The items are seeded recombinations of the catalog's, so its few hundred words are common in all of them, and each query
matches thousands. The commands are interleaved, and their medians compared.
"""

import argparse
import json
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from arios.knowledge.base import KnowledgeBase
from arios.knowledge.catalog import read_catalog
from arios.knowledge.exchange import import_items
from arios.knowledge.items import Item
from arios.workspace.location import locate


def recombined(catalog: list[Item], count: int) -> list[Item]:
    pick = random.Random(1).choice
    return [
        pick(catalog) | {"knowledge_id": f"item-{number}", "description": pick(catalog)["description"]}
        for number in range(count)
    ]


def measure(project: Path, *arguments: str) -> tuple[float, float]:
    """Wall and CPU seconds."""
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    command = [sys.executable, "-m", "arios", "knowledge", *arguments]
    subprocess.run(command, cwd=project, check=True, stdout=subprocess.DEVNULL)
    wall, after = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    return wall, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("catalog", type=Path)
    parser.add_argument("queries", type=Path, nargs="?", default=Path(__file__).with_name("retrieval_queries.json"))
    parser.add_argument("--items", type=int, default=10_000)
    arguments = parser.parse_args()
    os.environ.pop("ARIOS_STATE_DIR", None)
    with tempfile.TemporaryDirectory() as folder:
        empty, full = Path(folder, "empty"), Path(folder, "full")
        for project in (empty, full):
            subprocess.run(["git", "init", "-q", str(project)], check=True)
        with KnowledgeBase(locate(full).state_dir) as knowledge:
            import_items(knowledge, recombined(read_catalog(arguments.catalog), arguments.items), trust=False)
        pairs = [
            (measure(empty, "stats"), measure(full, "search", "--keywords-only", query["query"]))
            for query in json.loads(arguments.queries.read_text())
        ]
    for column, clock in enumerate(("wall", "CPU")):
        stats, search = (median(pair[side][column] for pair in pairs) for side in (0, 1))
        print(f"{clock:<5} stats {stats * 1000:.0f} ms, search {search * 1000:.0f} ms: {search / stats - 1:+.0%}")


if __name__ == "__main__":
    main()
