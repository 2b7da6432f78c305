"""Says why an agent can't work, and what the user can do about it."""

from arios.agents.cli_errors import CliError, Unusable
from arios.agents.presets.base import Cli, Job

_SANDBOX_REMEDY = (
    "install what its sandbox needs and allow user namespaces (on Ubuntu 24.04: "
    "`sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`), or turn that sandbox off"
)


def unusable(job: Job, cli: Cli, cli_error: CliError) -> Unusable:
    section = f"under [agents.{job.agent.name}]"
    how = f" with `{cli.install}`" if cli.install else ""
    version_remedy = f"update it{how}"
    if job.config.acp or job.config.args:
        version_remedy += f", or correct `{'acp' if job.config.acp else 'args'}` {section}"
    sandbox_remedy = _SANDBOX_REMEDY
    if job.agent.preset == "codex":
        sandbox_remedy += f' with args = ["--sandbox", "danger-full-access"] {section}'
    cause, remedy = {
        "login": ("is not logged in, or its key was refused", login_remedy(job, cli)),
        "credit": ("has run out of credit", "add some or raise its cap, or choose another agent with --agent"),
        "plan": ("is not included in your plan or account", f"change the plan, or use another account: {cli.login}"),
        "model": ("can't use its model", f"set `model` {section} to one that your account has"),
        "version": ("is too old, or was given a flag that it doesn't know", version_remedy),
        "install": ("does not start", f"install it anew{how}, on a Node or Python that it supports"),
        "sandbox": ("can't start its own sandbox, so it could run no command", sandbox_remedy),
        "settings": ("does not start as it is set up", f"correct its own settings, or those {section}"),
        "unreachable": ("can't reach its model", "check the network, any proxy, and the address that it is set to use"),
    }[cli_error.kind]
    return Unusable(f"{cause} ({cli_error.message})", remedy)


def login_remedy(job: Job, cli: Cli) -> str:
    if variables := cli.key_variables(job):
        return f"set a valid {variables[0]}, which its settings name"
    if misplaced := misplaced_key(job, cli):
        return f"it ignores {misplaced}, so put the key in {cli.ignored_keys[misplaced]}, or {cli.login}"
    return cli.login


def misplaced_key(job: Job, cli: Cli) -> str | None:
    """A variable that holds a key and that the CLI ignores, while the one that it reads is empty."""
    has = job.environment.get
    return next((ignored for ignored, read in cli.ignored_keys.items() if has(ignored) and not has(read)), None)
