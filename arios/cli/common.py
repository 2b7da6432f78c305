"""What every command shares. Command modules import the rest of arios inside their functions, to keep --help quick."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

Decorated = TypeVar("Decorated", bound=Callable[..., Any])


def json_option(command: Decorated) -> Decorated:
    return click.option("--json", "as_json", is_flag=True, help="Print one JSON document on stdout.")(command)


def examples(*lines: str) -> str:
    """An epilog that click won't re-wrap."""
    heading = "Examples:" if len(lines) > 1 else "Example:"
    return "\n".join(["\b", heading, *(f"  {line}" for line in lines)])


def project_dir() -> Path:
    """`-C` has already changed folder, so that relative paths mean the same as after a `cd`."""
    return Path.cwd()


def print_json(document: object) -> None:
    click.echo(json.dumps(document, indent=2))
