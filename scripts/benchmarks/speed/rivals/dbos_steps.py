"""DBOS: one workflow with a durable step for each command in commands.json."""

import json
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

from dbos import DBOS

COMMANDS = json.loads(Path("commands.json").read_text())


@DBOS.step()
def run_command(argv: list[str]) -> str:
    return subprocess.run(argv, check=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout


@DBOS.workflow()
def run_all() -> None:
    for argv in COMMANDS:
        run_command(argv)


if __name__ == "__main__":
    # arios and LangGraph use a write-ahead log. Left to SQLite's default, DBOS would sync several times a step.
    with closing(sqlite3.connect("state.db")) as database:
        database.execute("PRAGMA journal_mode=WAL")
    DBOS(config={"name": "bench", "system_database_url": "sqlite:///state.db", "enable_otlp": False})
    DBOS.launch()
    run_all()
    DBOS.destroy()
