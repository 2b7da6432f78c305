"""Starts the agent, opens a session, sends the prompt, and prints how the turn ended."""

import asyncio
import json
import os
import signal
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, cast

import acp
from acp import schema
from acp.connection import StreamEvent
from acp.core import ClientSideConnection
from pydantic import ValidationError

from arios.agents.acp_client.listener import Listener, emit
from arios.schema.version import VERSION

# Long enough for npx to fetch an agent.
_GREETING_SECONDS = 120.0
_LAST_WORDS_SECONDS = 1.0
_POLL_SECONDS = 0.05


@dataclass(frozen=True)
class Order:
    argv: list[str]
    prompt: str
    model: str | None
    read_only: bool
    refuses_all: bool
    """The agent asks only where the user's rules want a person to answer."""
    session_meta: dict[str, Any]
    max_cost_usd: float | None


class _Unusable(Exception):
    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind


async def take_turn(order: Order) -> None:
    """Exits with the agent's exit code, if that ended before its turn did."""
    turn = _Turn(order)
    agent = acp.spawn_agent_process(
        cast(acp.Client, turn.listener), *order.argv, env=os.environ, observers=[turn.observe]
    )
    async with agent as (connection, process):
        if exit_code := await turn.run(connection, process):
            # asyncio would wait for the pipes that its children hold. arios ends those children.
            os._exit(exit_code)


class _Turn:
    def __init__(self, order: Order) -> None:
        self._order = order
        self._session: str | None = None
        self._cancelling = asyncio.Event()
        self._why_cancelled: str | None = None
        self._last_result: dict[str, Any] = {}
        self.listener = Listener(order.read_only, order.refuses_all, self._on_cost)

    def observe(self, event: StreamEvent) -> None:
        """Keeps the raw answer, since the SDK's models drop the `usage` and `models` that agents add."""
        if event.direction == "incoming" and isinstance(result := event.message.get("result"), dict):
            self._last_result = result

    async def run(self, connection: ClientSideConnection, process: asyncio.subprocess.Process) -> int:
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, self._cancelling.set)
        talk = asyncio.create_task(self._talk(connection))
        # A child of the agent may keep its pipes open, so their end is no reliable sign of a crash.
        while not talk.done() and process.returncode is None and not self._cancelling.is_set():
            await asyncio.wait([talk], timeout=_POLL_SECONDS)
        if self._cancelling.is_set() and self._session:
            self.listener.is_cancelled = True
            with suppress(ConnectionError):
                await connection.cancel(self._session)
        await asyncio.wait([talk], timeout=_LAST_WORDS_SECONDS)
        self.listener.flush()
        if self._cancelling.is_set():
            talk.cancel()
            if self._why_cancelled:
                emit("result", stop_reason="cancelled", why=self._why_cancelled, **self._tokens())
            return 0
        if talk.done() and not isinstance(talk.exception(), ConnectionError):
            self._report(talk)
            return 0
        talk.cancel()
        return await self._report_crash(process)

    async def _talk(self, connection: ClientSideConnection) -> str:
        try:
            async with asyncio.timeout(_GREETING_SECONDS):
                session = await self._open_session(connection)
        except TimeoutError:
            raise _Unusable("settings", f"it opened no ACP session within {_GREETING_SECONDS:.0f} seconds") from None
        self._session = session
        answer = await connection.prompt(session, [schema.TextContentBlock(type="text", text=self._order.prompt)])
        return answer.stop_reason

    async def _open_session(self, connection: ClientSideConnection) -> str:
        # With no files or terminals on offer, the agent uses its own tools.
        greeting = await connection.initialize(
            acp.PROTOCOL_VERSION, client_info=schema.Implementation(name="arios", version=VERSION)
        )
        if greeting.protocol_version != acp.PROTOCOL_VERSION:
            raise _Unusable("version", f"it speaks ACP {greeting.protocol_version}, not {acp.PROTOCOL_VERSION}")
        session = await connection.new_session(cwd=os.getcwd(), mcp_servers=[], **self._order.session_meta)
        if self._order.model:
            await self._choose_model(connection, session, self._order.model)
        return session.session_id

    async def _choose_model(
        self, connection: ClientSideConnection, session: schema.NewSessionResponse, model: str
    ) -> None:
        setting = next((option for option in session.config_options or [] if option.category == "model"), None)
        try:
            if setting:
                await connection.set_config_option(setting.id, session.session_id, model)
            elif "models" in self._last_result:
                # The method that came before settings, which the SDK no longer wraps.
                await connection._conn.send_request(
                    "session/set_model", {"sessionId": session.session_id, "modelId": model}
                )
            else:
                raise _Unusable("settings", "it offers no choice of `model` over ACP, so name the model in `acp`")
        except acp.RequestError as error:
            raise _Unusable("model", f"{model}: {_described(error)}") from error

    def _on_cost(self, usd: float) -> None:
        limit = self._order.max_cost_usd
        if limit is not None and usd > limit:
            self._why_cancelled = "it spent what was left of --max-cost"
            self._cancelling.set()

    def _report(self, talk: asyncio.Task[str]) -> None:
        try:
            emit("result", stop_reason=talk.result(), **self._tokens())
        except _Unusable as error:
            emit("error", kind=error.kind, message=str(error), quote=True)
        except acp.RequestError as error:
            emit("error", code=error.code, message=_described(error), in_session=bool(self._session))
        except ValidationError as error:
            problem = error.errors()[0]
            message = f"its answer is not valid ACP ({'.'.join(map(str, problem['loc']))}: {problem['msg']})"
            emit("error", kind="failed" if self._session else "settings", message=message)

    async def _report_crash(self, process: asyncio.subprocess.Process) -> int:
        with suppress(TimeoutError):
            await asyncio.wait_for(process.wait(), _LAST_WORDS_SECONDS)
        code = process.returncode
        if code is not None and code < 0:
            code = 128 - code
        ending = "closed its output" if code is None else f"exited with {code}"
        if self._session:
            emit("error", kind="failed", message=f"it {ending} in the middle of its turn", quote=True)
        else:
            emit("error", kind="settings", message=f"it {ending} before it had opened an ACP session", quote=True)
        return code or 1

    def _tokens(self) -> dict[str, Any]:
        usage = self._last_result.get("usage")
        if not isinstance(usage, dict):
            return {}
        return {"input_tokens": usage.get("inputTokens"), "output_tokens": usage.get("outputTokens")}


def _described(error: acp.RequestError) -> str:
    """An internal error has its cause in `data`."""
    return f"{error} {json.dumps(error.data)}" if error.data else str(error)
