"""The `arios` command group."""

from importlib import import_module
from pathlib import Path

import click

from arios.cli.common import enter_project, examples
from arios.cli.outcome import run_to_exit
from arios.cli.without_plugins import keep_pydantic_plugins_out
from arios.schema.version import VERSION

COMMANDS_BY_JOB = {
    "Check and repair": ("verify", "recover", "bisect", "review", "diagnose"),
    "Run plans and backlogs": ("execute", "work", "worker", "resume", "plan", "validate"),
    "See and take the results": ("runs", "report", "apply", "dashboard", "knowledge"),
    "Set up": ("init", "doctor", "hook", "schema", "completion"),
}
_SHARED_MODULES = dict.fromkeys(("execute", "recover", "verify", "resume"), "run")
COMMAND_MODULES = {name: _SHARED_MODULES.get(name, name) for names in COMMANDS_BY_JOB.values() for name in names}


class LazyGroup(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMAND_MODULES))
        for job, names in COMMANDS_BY_JOB.items():
            commands = filter(None, (self.get_command(ctx, name) for name in names))
            with formatter.section(job):
                formatter.write_dl([(f"{one.name:{width}}", one.get_short_help_str(limit=200)) for one in commands])

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMAND_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMAND_MODULES:
            return None
        command: click.Command = getattr(import_module(f"arios.cli.{COMMAND_MODULES[cmd_name]}"), cmd_name)
        return command


@click.group(
    cls=LazyGroup,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog=examples("arios verify", "arios recover --agent claude", "arios -C web execute plan.toml"),
)
@click.option(
    "-C",
    "directory",
    metavar="DIR",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Work on the project in DIR, as if after `cd DIR`.",
)
@click.version_option(VERSION, message="arios %(version)s")
def arios(directory: Path | None) -> None:
    """Run plans and coding agents unattended, check their work, and repair or roll back what fails.

    The project is the current folder. `arios COMMAND --help` explains a command.

    A run exits with 0 if it passed, 1 if it failed, 2 if its input was refused, 3 if it needs a person, 70 after a bug
    or a disk error, and 130 or 143 after a signal.
    """
    if directory:
        enter_project(directory)


def main() -> None:
    keep_pydantic_plugins_out()
    run_to_exit(arios)
