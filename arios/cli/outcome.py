"""The one handler that turns whatever ends a command into a message and an exit code."""

import sys
from typing import NoReturn

import click

from arios.schema.errors import AriosError


def run_to_exit(group: click.Group) -> NoReturn:
    try:
        sys.exit(group.main(prog_name="arios", standalone_mode=False))
    except (AriosError, click.ClickException) as error:
        click.echo(f"arios: {error}", err=True)
        sys.exit(2)
