import json
from pathlib import Path


def in_stock():
    items = json.loads(Path("items.json").read_text())
    return [item["name"] for item in items if item["count"] > 0]
