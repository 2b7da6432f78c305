"""`arios doctor`: what is usable here, and how to fix the rest."""

import click

from arios.cli.common import examples, json_option, print_json, project_dir

_COLOURS = {"ok": "green", "warning": "yellow", "error": "red"}


@click.command(epilog=examples("arios doctor", "arios doctor --json"))
@json_option
def doctor(as_json: bool) -> None:
    """Check the tools, settings, agents, checkpoints and stores.

    It spends no tokens and runs no check. The exit code is 1 if something that this project is set to use is unusable.
    With --json it prints `ok` and `findings`, each of which has `area`, `name`, `status`, `detail` and `remedy`.
    """
    import os
    from dataclasses import asdict
    from itertools import groupby

    from arios.process.redaction import Redactor
    from arios.reports.terminal import safe_line
    from arios.runner.doctor import examine

    findings = Redactor().document([asdict(finding) for finding in examine(project_dir())])
    errors = sum(finding["status"] == "error" for finding in findings)
    if as_json:
        print_json({"ok": not errors, "findings": findings})
    else:
        colour = False if os.environ.get("NO_COLOR") else None
        for area, group in groupby(findings, lambda finding: finding["area"]):
            click.echo(area.capitalize())
            for finding in group:
                status = click.style(f"{finding['status']:7}", fg=_COLOURS.get(finding["status"]))
                click.echo(f"  {status}  {safe_line(finding['name'])}: {safe_line(finding['detail'])}", color=colour)
                if finding["remedy"]:
                    click.echo(f"           To fix: {safe_line(finding['remedy'])}")
        click.echo(f"\nProblems to fix: {errors}" if errors else "\nAll that this project uses is ready.")
    click.get_current_context().exit(1 if errors else 0)
