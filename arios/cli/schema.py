"""`arios schema`."""

import click

from arios.cli.common import examples, print_json


@click.command(epilog=examples("arios schema plan > plan.schema.json"))
@click.argument("name", type=click.Choice(["report", "plan", "checkpoint", "config", "request", "reply"]))
@click.option("--json", is_flag=True, expose_value=False, help="The default: a schema is always JSON.")
def schema(name: str) -> None:
    """Print a JSON Schema, for editors and for programs that read or write arios's files."""
    from arios.reports.schemas import json_schema

    print_json(json_schema(name))
