"""What must hold for a phase to be green."""

from collections import Counter
from collections.abc import Iterator
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, model_validator

from arios.schema.base import (
    Count,
    Duration,
    Environment,
    Folder,
    Integer,
    Integers,
    Model,
    NodeTimeout,
    ShellCommand,
    Texts,
    Timeout,
)
from arios.schema.patterns import Pattern

STAGES = ("setup", "build", "lint", "start", "test")
STAGES_BEFORE_SERVICES = ("setup", "build", "lint")
APP = "start"
"""The name of the app's check."""


def _http_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError(f'{url!r} is not an HTTP address; write it like "http://localhost:3000/health"')
    return url


HttpUrl = Annotated[str, AfterValidator(_http_url)]
Port = Annotated[Integer, Field(ge=1, le=65535)]

_KEYS_BY_KIND = {
    "run": {"contains", "matches", "cwd", "env", "timeout"},
    "file": {"contains", "matches", "min_lines", "cwd", "exists"},
    "url": {"contains", "matches", "status", "timeout"},
    "page": {"contains", "matches", "selector", "status", "timeout"},
}


class Check(Model, defer_build=False):
    """A further check. It has exactly one of `run`, `file`, `url` and `page`."""

    name: str | None = Field(
        None, description="The name that reports and `--only` use. By default it is the command, path or address."
    )
    run: ShellCommand | None = Field(None, description="A command that must exit 0.")
    file: str | None = Field(None, description="A path that must exist.")
    url: HttpUrl | None = Field(None, description="An address that must answer a GET.")
    page: HttpUrl | None = Field(None, description="An address that must load in a real browser with no script error.")
    selector: str | None = Field(None, min_length=1, description="A CSS selector that must match in the page.")
    fix: ShellCommand | None = Field(None, description="A known remedy, for the built-in debugger.")
    exists: bool = Field(True, description="With false, the file must be absent.")
    contains: Texts = Field([], description="Text that the file, response, rendered page or output must hold.")
    matches: Pattern | None = Field(None, description="A regular expression that must match somewhere.")
    min_lines: Count | None = Field(None, description="The file must have at least this many lines.")
    status: Integers = Field([], description="Accepted HTTP statuses; by default 2xx and 3xx.")
    wait: Duration = Field(0.0, description="Keep trying this long.")
    timeout: Timeout | None = Field(None, description="How long one try may take.")
    cwd: Folder | None = Field(None, description="The folder in which the command runs or the file is looked for.")
    env: Environment = Field({}, description="Variables for the command, on top of the checkpoint's.")

    @model_validator(mode="after")
    def _has_one_kind(self) -> Self:
        kinds = [kind for kind in _KEYS_BY_KIND if getattr(self, kind)]
        if len(kinds) != 1:
            raise ValueError("a check needs exactly one of `run`, `file`, `url` and `page`")
        allowed = _KEYS_BY_KIND[kinds[0]] if self.exists else _KEYS_BY_KIND[kinds[0]] & {"cwd", "exists"}
        for key in sorted((set().union(*_KEYS_BY_KIND.values()) - allowed) & self.model_fields_set):
            if getattr(self, key) != Check.model_fields[key].default:
                raise ValueError(f"`{key}` has no effect on this `{kinds[0]}` check; remove it")
        return self

    @property
    def label(self) -> str:
        return self.name or " ".join((self.run or self.file or self.url or self.page or "").split())[:80]


class Service(Model):
    """A program that the checks need, such as a database. It is ready when every `ready_` key that is given holds."""

    name: str = Field(min_length=1, description="The name of the service's check and log.")
    command: ShellCommand = Field(
        description="Starts the service. It may stay in the foreground, or detach and exit 0."
    )
    ready_command: ShellCommand | None = Field(None, description="The service is ready once this command exits 0.")
    ready_port: Port | None = Field(None, description="The service is ready once this loopback port is open.")
    ready_url: HttpUrl | None = Field(None, description="The service is ready once this address answers a GET.")
    ready_status: Integers = Field([], description="The statuses that `ready_url` may give; by default 2xx and 3xx.")
    ready_pattern: Pattern | None = Field(None, description="The service is ready once its output matches this.")
    timeout: Timeout = Field(60.0, description="The service has this long to become ready.")
    stop_command: ShellCommand | None = Field(None, description="Stops the service, however the checks end.")
    stop_timeout: Timeout | None = Field(
        None, description="This limits `stop_command` (by default 1m), and the wait between TERM and KILL (10s)."
    )
    cwd: Folder | None = Field(None, description="The service's commands run in this folder of the project.")
    env: Environment = Field({}, description="The service's commands get these variables on top of the checkpoint's.")

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if self.ready_status and not self.ready_url:
            raise ValueError("`ready_status` needs `ready_url`; add that or remove it")
        return self

    @property
    def readiness(self) -> str:
        """Completes "It is ready when"."""
        signs = {
            "it prints": self.ready_pattern,
            "it answers at": self.ready_url,
            "it listens on": self.ready_port,
            "it passes": self.ready_command and f"`{self.ready_command}`",
        }
        given = [f"{verb} {sign}" for verb, sign in signs.items() if sign]
        return " and ".join(given) or "it has exited 0 or lived for two seconds"


class CheckpointConfig(Model):
    """Commands and checks, run in the order setup, build, lint, services, start, test, then `checks`."""

    name: str | None = Field(None, description="The name that an inline checkpoint has in reports.")
    description: str | None = Field(None, description="What the checkpoint is for.")
    setup_command: ShellCommand | None = Field(None, description="Runs first, and again when a manifest changes.")
    build_command: ShellCommand | None = Field(
        None, description="Builds the project. If it fails, the rest is skipped."
    )
    lint_command: ShellCommand | None = Field(None, description="Runs a linter or type checker.")
    services: list[Service] = Field([], description="They start in order before the app, and stop in reverse.")
    start_command: ShellCommand | None = Field(None, description="Starts the app, which stays up for the checks.")
    start_ready_pattern: Pattern | None = Field(None, description="The app is ready once its output matches this.")
    start_ready_url: HttpUrl | None = Field(None, description="The app is ready once this address answers a GET.")
    start_ready_status: Integers = Field([], description="Accepted HTTP statuses; by default 2xx and 3xx.")
    start_ready_port: Port | None = Field(None, description="The app is ready once this loopback port is open.")
    start_timeout: NodeTimeout = Field(
        30.0, description="How long the app has to become ready. A bare number is milliseconds."
    )
    stop_command: ShellCommand | None = Field(None, description="Stops the app, however the checks end.")
    stop_timeout: Timeout | None = Field(
        None, description="This limits `stop_command` (by default 1m), and the wait between TERM and KILL (2s)."
    )
    test_command: ShellCommand | None = Field(None, description="Runs the tests.")
    test_timeout: NodeTimeout = Field(120.0, description="How long the tests may take. A bare number is milliseconds.")
    timeout: Timeout = Field(600.0, description="How long each other command may take.")
    junit: Texts = Field([], description="Globs of the JUnit XML files that the tests write.")
    protect: Texts = Field([], description="Globs of paths that no repair may touch.")
    unprotect: Texts = Field([], description="Globs of tests or configuration that a repair may edit.")
    allow_no_tests: bool = Field(False, description="Let a test runner pass although it ran no test.")
    experiments: bool = Field(True, description="With false, its commands have effects, so no experiment reruns them.")
    cwd: Folder | None = Field(None, description="The folder of the project in which the commands run.")
    env: Environment = Field({}, description="Variables for every command. `CI` is `true` unless it is set here.")
    env_file: Texts = Field([], description="Every command gets the variables of these files, with `env` on top.")
    checks: list[Check] = Field([], description="Further checks, which run last.")

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if self.start_ready_status and not self.start_ready_url:
            raise ValueError("`start_ready_status` needs `start_ready_url`; add that or remove it")
        if (self.start_ready_url or self.start_ready_port or self.start_ready_pattern) and not self.start_command:
            raise ValueError("`start_ready_*` needs `start_command`; add that, or use a `url` check")
        if (self.stop_command or self.stop_timeout) and not self.start_command:
            raise ValueError(
                "`stop_command` and `stop_timeout` need `start_command`; add that, or move them to a service"
            )
        services = [service.name for service in self.services]
        if reserved := [name for name in services if name in STAGES]:
            raise ValueError(f"a service can't be named {reserved[0]!r}, which is the name of a stage; rename it")
        names = Counter([*self.stage_commands, *services, *(check.name for check in self.checks if check.name)])
        if repeated := [name for name, count in names.items() if count > 1]:
            raise ValueError(f"two checks are named {repeated[0]!r}; rename one")
        return self

    @property
    def stage_commands(self) -> dict[str, str]:
        return {stage: command for stage in STAGES if (command := getattr(self, f"{stage}_command"))}

    @property
    def named_checks(self) -> dict[str, Check]:
        """`checks` by the unique names that results carry."""
        taken = {*self.stage_commands, *(each.name for each in self.services), *(check.name for check in self.checks)}
        named: dict[str, Check] = {}
        for number, check in enumerate(self.checks, 1):
            clashes = not check.name and (check.label in taken or check.label in named)
            named[f"{check.label} ({number})" if clashes else check.label] = check
        return named

    @property
    def named_services(self) -> dict[str, Service]:
        """All that stays up for the checks, in the order of starting: the services, and then the app."""
        named = {service.name: service for service in self.services}
        if self.start_command:
            named[APP] = Service(
                name=APP,
                command=self.start_command,
                ready_port=self.start_ready_port,
                ready_url=self.start_ready_url,
                ready_status=self.start_ready_status,
                ready_pattern=self.start_ready_pattern,
                timeout=self.start_timeout,
                stop_command=self.stop_command,
                stop_timeout=self.stop_timeout,
            )
        return named

    @property
    def check_names(self) -> list[str]:
        """The names that results carry, in the order of running."""
        early = [stage for stage in self.stage_commands if stage in STAGES_BEFORE_SERVICES]
        late = [stage for stage in self.stage_commands if stage not in early]
        return [*early, *(service.name for service in self.services), *late, *self.named_checks]

    def commands(self) -> Iterator[tuple[str, str | None]]:
        """Every shell command, with its `cwd`."""
        for stage, command in self.stage_commands.items():
            if stage != APP:
                yield command, self.cwd
        for service in self.named_services.values():
            for command in filter(None, (service.command, service.ready_command, service.stop_command)):
                yield command, service.cwd or self.cwd
        for check in self.checks:
            if check.run:
                yield check.run, check.cwd or self.cwd

    def environments(self) -> list[dict[str, str]]:
        return [self.env, *(service.env for service in self.services), *(check.env for check in self.checks)]

    @property
    def starts_processes(self) -> bool:
        """Whether it starts something that stays up, and may listen on a port."""
        return bool(self.start_command or self.services)

    @property
    def is_empty(self) -> bool:
        """A setup command alone proves nothing."""
        return not self.checks and not self.services and not set(self.stage_commands) - {"setup"}
