"""Collects a page's uncaught exceptions and the scripts that did not load, each with its place in the source."""

import re
import time
from contextlib import suppress
from typing import Any
from urllib.parse import urljoin, urlsplit
from urllib.request import urlopen

from playwright.sync_api import ConsoleMessage, Error, Page, Request, Response

from arios.checkpoint.pages.source_maps import original_place
from arios.checkpoint.pages.visits import PageError, Place

_MOST_ERRORS = 10
_MOST_FRAMES = 12
_MOST_CONSOLE_LINES = 200
_LONGEST_LINE = 1000
_OVERLAY_MILLISECONDS = 3000
_STACK_FRAME = re.compile(r"^\s+at (?:.*?\()?(https?://\S+?):(\d+):(\d+)\)?$", re.MULTILINE)
_REFUSED = "arios: a script was refused: "
# The network sees nothing wrong with a script that a policy, its integrity hash or its type rules out.
_REPORT_REFUSALS = f"""addEventListener("error", ({{target}}) => {{
  if (target instanceof HTMLScriptElement) console.debug("{_REFUSED}" + (target.src || location.href));
}}, true)"""


class ScriptWatch:
    def __init__(self, page: Page) -> None:
        self.console: list[str] = []
        self._page = page
        self._exceptions: dict[int, dict[str, Any]] = {}
        self._unloaded: dict[str, tuple[str, str]] = {}
        """By a script's address, why it did not load and who asked for it."""
        self._refused: list[str] = []
        self._source_maps: dict[str, str] = {}
        self._requests: set[Request] = set()
        self._last_request_end = 0.0
        page.add_init_script(_REPORT_REFUSALS)
        page.on("console", self._on_console)
        page.on("request", self._on_request)
        page.on("response", self._on_response)
        page.on("requestfinished", self._on_request_end)
        page.on("requestfailed", self._on_request_end)
        # Playwright's own event has no place for a syntax error.
        session = page.context.new_cdp_session(page)
        session.on("Runtime.exceptionThrown", self._on_exception)
        session.on("Runtime.exceptionRevoked", self._on_late_handler)
        session.on("Debugger.scriptParsed", self._on_script)
        session.send("Runtime.enable")
        session.send("Debugger.enable")
        session.send("Debugger.setBreakpointsActive", {"active": False})  # or a `debugger` statement would stop it

    @property
    def has_errors(self) -> bool:
        return bool(self._exceptions or self._unloaded or self._refused)

    @property
    def busy_until(self) -> float:
        """When it last waited for a script or for data."""
        return time.monotonic() if self._requests else self._last_request_end

    def errors(self) -> list[PageError]:
        # A module is refused too when one that it imports is missing, which is then the better account.
        unloaded = self._unloaded or dict.fromkeys(self._refused, ("the browser refused it", ""))
        errors = [_not_loaded(address, *why) for address, why in unloaded.items()]
        if any(why == "HTTP 500" for why, _ in unloaded.values()):
            errors = self._overlaid_error() + errors
        errors += map(self._uncaught, list(self._exceptions.values()))
        return list({str(error): error for error in errors}.values())[:_MOST_ERRORS]

    def _overlaid_error(self) -> list[PageError]:
        """Vite answers 500 for a file that it can't compile, and then lays the reason over the page."""
        overlay = self._page.locator("vite-error-overlay")
        try:
            reason = overlay.locator(".message-body").first.inner_text(timeout=_OVERLAY_MILLISECONDS)
            place = re.fullmatch(r"(.+?):(\d+):\d+", overlay.locator(".file").first.inner_text().strip())
        except Error:
            return []
        places = [Place(address=place[1], line=int(place[2]))] if place else []
        reason = reason.strip().partition("\n\n")[0].replace(f"{place[1]}: ", "") if place else reason
        return [PageError(category="build_error", message=_cut(reason), places=places)]

    def _on_console(self, message: ConsoleMessage) -> None:
        if message.text.startswith(_REFUSED):
            self._refused.append(message.text.removeprefix(_REFUSED))
        elif len(self.console) < _MOST_CONSOLE_LINES:
            self.console.append(f"console.{message.type}: {_cut(message.text)}")

    def _on_request(self, request: Request) -> None:
        if request.resource_type in ("document", "script", "fetch", "xhr"):
            self._requests.add(request)

    def _on_response(self, response: Response) -> None:
        if response.request.resource_type != "script":
            return
        if response.status >= 400:
            self._note_unloaded(response.request, f"HTTP {response.status}")
        elif response.ok and response.headers.get("content-type", "").startswith("text/html"):
            self._note_unloaded(response.request, "the server sent a page of HTML in its place")

    def _on_request_end(self, request: Request) -> None:
        if request in self._requests:
            self._requests.remove(request)
            self._last_request_end = time.monotonic()
        # A page that moves on aborts its requests.
        if request.resource_type == "script" and request.failure not in (None, "net::ERR_ABORTED"):
            self._note_unloaded(request, request.failure or "")

    def _note_unloaded(self, request: Request, why: str) -> None:
        # Vite answers so while it bundles a dependency that it has just met, and then reloads the page.
        if not (why == "HTTP 504" and "/.vite/deps/" in request.url):
            self._unloaded.setdefault(request.url, (why, request.headers.get("referer", "")))

    def _on_exception(self, event: dict[str, Any]) -> None:
        details = event["exceptionDetails"]
        if len(self._exceptions) < _MOST_ERRORS:
            self._exceptions[details["exceptionId"]] = details

    def _on_late_handler(self, event: dict[str, Any]) -> None:
        self._exceptions.pop(event["exceptionId"], None)

    def _on_script(self, event: dict[str, Any]) -> None:
        if event.get("sourceMapURL"):
            self._source_maps[event["url"]] = event["sourceMapURL"]

    def _uncaught(self, details: dict[str, Any]) -> PageError:
        thrown = details.get("exception", {})
        description = str(thrown.get("description", thrown.get("value", "")))
        # An error's own stack says where it was made, which for a rejected promise is the better place.
        frames = [(url, int(line) - 1, int(column) - 1) for url, line, column in _STACK_FRAME.findall(description)]
        calls = [*details.get("stackTrace", {}).get("callFrames", []), details]
        frames = frames or [
            (call["url"], call["lineNumber"], call["columnNumber"]) for call in calls if call.get("url")
        ]
        summary = re.split(r"\n\s+at ", description)[0]
        message = details["text"] if summary in details["text"] else f"{details['text']} {summary}"
        is_unparsed = thrown.get("className") == "SyntaxError" and "\n" not in description
        return PageError(
            category="syntax_error" if is_unparsed else "runtime_error",
            message=_cut(message if summary else details["text"]),
            places=[self._in_source(*frame) for frame in list(dict.fromkeys(frames))[:_MOST_FRAMES]],
        )

    def _in_source(self, address: str, line: int, column: int) -> Place:
        link = self._source_maps.get(address, "")
        map_address = address if link.startswith("data:") else urljoin(address, link)
        with suppress(Error, OSError, ValueError):
            if link and (found := original_place(self._read(link, map_address), line, column)):
                return Place(address=urljoin(map_address, found[0]), line=found[1] + 1)
        return Place(address=_without_query(address), line=line + 1)

    def _read(self, link: str, address: str) -> bytes:
        if link.startswith("data:"):
            with urlopen(link) as inline:
                return bytes(inline.read())
        return self._page.request.get(address).body()


def _not_loaded(address: str, why: str, asker: str) -> PageError:
    places = [Place(address=_without_query(each)) for each in (address, asker) if each]
    return PageError(category="runtime_error", message=_cut(f"the script {address} did not load: {why}"), places=places)


def _without_query(address: str) -> str:
    return urlsplit(address)._replace(query="", fragment="").geturl()


def _cut(text: str) -> str:
    """Drops the last word too, since half a secret would not be recognised."""
    text = text.encode(errors="replace").decode()
    return text if len(text) <= _LONGEST_LINE else text[:_LONGEST_LINE].rpartition(" ")[0] + " …"
