"""Top-3 recall of keyword search, and of keyword and semantic search fused.

    python scripts/benchmarks/retrieval.py CATALOG [QUERIES]

The default queries are model-labelled, for a catalog of 85 actions in asammdf's GUI. A query counts as recalled when
one of its relevant items is among the first three results.
"""

import argparse
import json
import tempfile
from pathlib import Path

from arios.knowledge.base import KnowledgeBase
from arios.knowledge.catalog import read_catalog
from arios.knowledge.exchange import import_items

TOP = 3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("catalog", type=Path)
    parser.add_argument("queries", type=Path, nargs="?", default=Path(__file__).with_name("retrieval_queries.json"))
    parser.add_argument("--misses", action="store_true", help="list the queries that were not recalled")
    arguments = parser.parse_args()
    items = read_catalog(arguments.catalog)
    queries = json.loads(arguments.queries.read_text())
    if unknown := {name for query in queries for name in query["relevant"]} - {item["knowledge_id"] for item in items}:
        parser.error(f"the queries are for another catalog: this one has no {min(unknown)}")
    notices: list[str] = []
    with tempfile.TemporaryDirectory() as state, KnowledgeBase(Path(state), notices.append) as knowledge:
        import_items(knowledge, items, trust=False)
        for retriever, keywords_only in [("keywords", True), ("fused", False)]:
            misses = [
                query["query"]
                for query in queries
                if not {entry.id for entry in knowledge.search.find(query["query"], TOP, keywords_only=keywords_only)}
                & set(query["relevant"])
            ]
            if not keywords_only and not knowledge.search.is_semantic:
                print(f"{retriever:<9} not measured. {' '.join(notices)}")
                continue
            hits = len(queries) - len(misses)
            print(f"{retriever:<9} top-{TOP} recall {hits}/{len(queries)} = {hits / len(queries):.1%}")
            for miss in misses if arguments.misses else []:
                print(f"    {miss}")


if __name__ == "__main__":
    main()
