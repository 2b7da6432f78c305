"""Binds the dashboard to the loopback interface."""

import os
import socket
from pathlib import Path
from typing import Any

from werkzeug.serving import BaseWSGIServer, WSGIRequestHandler, make_server

from arios.dashboard.app import Dashboard
from arios.schema.errors import InvalidInput

_LOOPBACK = "127.0.0.1"


class _QuietHandler(WSGIRequestHandler):
    timeout = 60

    def log_request(self, *arguments: Any, **options: Any) -> None:
        """An open page asks every second, which would flood the terminal."""


def listen(project: Path, port: int) -> BaseWSGIServer:
    # Bound here because werkzeug, given a taken port, prints its own advice and exits.
    try:
        listener = socket.create_server((_LOOPBACK, port))
    except OSError as error:
        raise InvalidInput(
            f"can't listen on port {port}: {os.strerror(error.errno or 0).lower()}; "
            "choose another with --port, or any free one with --port 0"
        ) from error
    with listener:
        application = Dashboard(project)
        return make_server(
            _LOOPBACK, port, application, threaded=True, request_handler=_QuietHandler, fd=listener.fileno()
        )
