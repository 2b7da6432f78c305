"""The client's side of the protocol: it prints what the agent says and does, and grants or refuses permission."""

import json
import re
from collections.abc import Callable
from typing import Any

from acp import schema

_HARMLESS = ("read", "search", "think")
_COMMITS = re.compile(r"""(?:^|[;&|(\n"'`])\s*git\s+(?:commit|push)\b""")


def emit(event_type: str, /, **fields: object) -> None:
    print(json.dumps({"type": event_type, **fields}), flush=True)


class Listener:
    def __init__(self, read_only: bool, refuses_all: bool, on_cost: Callable[[float], None]) -> None:
        self._read_only = read_only
        self._refuses_all = refuses_all
        self._on_cost = on_cost
        self._calls: dict[str, schema.ToolCallStart] = {}
        self._unfinished_line = ""
        self.is_cancelled = False

    async def session_update(self, session_id: str, update: Any, **_: Any) -> None:
        match update:
            case schema.AgentMessageChunk(content=schema.TextContentBlock(text=text)):
                # Only whole lines are printed, since a secret that two events share would escape redaction.
                lines, newline, self._unfinished_line = (self._unfinished_line + text).rpartition("\n")
                if newline:
                    emit("text", text=lines + newline)
            case schema.ToolCallStart():
                self._calls[update.tool_call_id] = update
                self.flush()
                emit("tool", title=update.title)
            case schema.UsageUpdate(cost=schema.Cost(currency="USD", amount=amount)):
                emit("cost", usd=amount)
                self._on_cost(amount)

    async def request_permission(
        self, session_id: str, tool_call: schema.ToolCallUpdate, options: list[schema.PermissionOption], **_: Any
    ) -> schema.RequestPermissionResponse:
        # A request need only carry what has changed since the call was announced.
        started = self._calls.get(tool_call.tool_call_id)
        call = started.model_copy(update=tool_call.model_dump(exclude_none=True)) if started else tool_call
        allowed = self._allows(call)
        if not started:
            self.flush()
            emit("tool", title=call.title)
        emit("permission", title=call.title, allowed=allowed)
        # An answer for always may be saved in the user's own settings.
        kinds = ("allow_once", "allow_always") if allowed else ("reject_once",)
        chosen = next((option for kind in kinds for option in options if option.kind == kind), None)
        if not chosen or self.is_cancelled:
            return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))
        outcome = schema.AllowedOutcome(outcome="selected", option_id=chosen.option_id)
        return schema.RequestPermissionResponse(outcome=outcome)

    def flush(self) -> None:
        if self._unfinished_line:
            emit("text", text=self._unfinished_line)
            self._unfinished_line = ""

    def _allows(self, call: schema.ToolCallStart | schema.ToolCallUpdate) -> bool:
        if self._refuses_all:
            return False
        if self._read_only:
            return call.kind in _HARMLESS
        command = call.raw_input.get("command") if isinstance(call.raw_input, dict) else None
        script = " ".join(map(str, command)) if isinstance(command, list) else str(command or "")
        return call.kind != "execute" or not _COMMITS.search(f"{call.title or ''}\n{script}")
