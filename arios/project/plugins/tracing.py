"""Notes which lines of the project Python tests run, so that a debug prompt can show them."""

from __future__ import annotations

import os
import sys
from typing import Any

# Tracing slows a test down, so it stops before a long one could notice.
_MOST_EVENTS_OF_A_TEST = 1_000_000
_MOST_EVENTS = 4_000_000
_NOT_THE_PROJECT = ("<", os.path.dirname(os.__file__))


class Tracer:
    def __init__(self) -> None:
        self._places: set[tuple[str, int]] = set()
        self._count = 0
        self._limit = 0

    def start(self) -> None:
        """Begin a new test. A debugger or a coverage tool that is tracing already is left alone."""
        self.stop()
        self._limit = min(self._count + _MOST_EVENTS_OF_A_TEST, _MOST_EVENTS)
        if sys.gettrace() is None:
            sys.settrace(self._note)

    def stop(self) -> None:
        if sys.gettrace() == self._note:
            sys.settrace(None)

    def by_file(self) -> dict[str, list[int]]:
        lines: dict[str, list[int]] = {}
        for file, line in sorted(self._places):
            lines.setdefault(os.path.abspath(file), []).append(line)
        return lines

    def _note(self, frame: Any, event: str, argument: object) -> Any:
        self._count += 1
        if self._count >= self._limit:
            self.stop()
        code = frame.f_code
        file = code.co_filename
        # The body of a module or a class runs each `def` line, and none of the functions.
        is_function = code.co_flags & 1  # CO_OPTIMIZED
        if event == "call" and (not is_function or file.startswith(_NOT_THE_PROJECT) or "site-packages" in file):
            return None
        self._places.add((file, frame.f_lineno or code.co_firstlineno))
        return self._note
