"""Asks a service whether it is up, in each of the ways that its checkpoint gives."""

import time
from dataclasses import replace

from arios.checkpoint.outcome import failure_of
from arios.checkpoint.probe import fetch, local_endpoint, port_is_open
from arios.process.command import Command, shell
from arios.process.descendants import GRACE
from arios.process.workdir import Workdir
from arios.schema.checkpoint import Service

_PROBE_SECONDS = 10.0
_SHORTEST_PROBE_SECONDS = 0.5


class Probes:
    def __init__(self, workdir: Workdir, service: Service, command: Command) -> None:
        """`command` starts the service. The ready command gets its folder and environment."""
        self._workdir = workdir
        self._service = service
        self._command = command
        url_endpoint = local_endpoint(service.ready_url) if service.ready_url else None
        port_endpoint = ("localhost", service.ready_port) if service.ready_port else None
        self._endpoints = [endpoint for endpoint in (port_endpoint, url_endpoint) if endpoint]
        self.are_given = bool(service.ready_port or service.ready_url or service.ready_command)
        self.can_tell_life = bool(self._endpoints or service.ready_command)
        """Whether there is a way to tell that it lives, without looking at its processes."""

    def open_port(self) -> int | None:
        return next((port for host, port in self._endpoints if port_is_open(host, port)), None)

    def closed_port(self) -> int | None:
        return next((port for host, port in self._endpoints if not port_is_open(host, port)), None)

    def still_awaited(self, deadline: float) -> str | None:
        """The first sign of readiness that is missing."""
        service = self._service
        left = max(deadline - time.monotonic(), _SHORTEST_PROBE_SECONDS)
        if service.ready_port and not port_is_open("localhost", service.ready_port):
            return f"nothing listened on port {service.ready_port}"
        if service.ready_url:
            response = fetch(self._workdir.supervisor, service.ready_url, min(left, _PROBE_SECONDS))
            if not response.has_status(service.ready_status):
                return f"{service.ready_url} {response}"
        return self.command_failure(left)

    def command_failure(self, seconds: float | None = None) -> str | None:
        """Runs the ready command, if there is one, and says how it failed."""
        if not self._service.ready_command:
            return None
        argv = shell(self._service.ready_command)
        timeout = round(seconds or self._service.timeout, 1)
        command = replace(self._command, argv=argv, timeout=timeout, terminal=False, grace=GRACE)
        failure = failure_of(self._workdir.run(replace(command, log=None, on_output=None)), timeout)
        return failure and f"its `ready_command` {failure}"
