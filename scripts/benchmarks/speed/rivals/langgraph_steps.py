"""LangGraph: one node that loops over commands.json, with a checkpoint stored before each next command starts."""

import json
import subprocess
from pathlib import Path
from typing import TypedDict

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph

# Kept out of the state, which is stored whole at every step. A node for each command would make the state grow too.
COMMANDS = json.loads(Path("commands.json").read_text())


class State(TypedDict):
    done: int
    output: str


def run_command(state: State) -> State:
    argv = COMMANDS[state["done"]]
    result = subprocess.run(argv, check=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    return {"done": state["done"] + 1, "output": result.stdout}


def next_node(state: State) -> str:
    return "run_command" if state["done"] < len(COMMANDS) else END


if __name__ == "__main__":
    graph = StateGraph(State)
    graph.add_node(run_command)
    graph.add_edge(START, "run_command")
    graph.add_conditional_edges("run_command", next_node)
    with SqliteSaver.from_conn_string("state.db") as saver:
        config = {"configurable": {"thread_id": "bench"}, "recursion_limit": len(COMMANDS) + 1}
        graph.compile(checkpointer=saver).invoke({"done": 0, "output": ""}, config, durability="sync")
