"""Stands in for pydantic's plugin loader, in the process of the command line.

That loader imports `importlib.metadata` and reads the entry points of every installed package, which takes a twentieth
of a short run. A plugin such as a tracer also has no business with a run's records. pydantic's own switch is an
environment variable, which the project's commands would inherit.
"""

import importlib
import sys
from typing import Any

_LOADER = "pydantic.plugin._loader"


def keep_pydantic_plugins_out() -> None:
    sys.modules.setdefault(_LOADER, sys.modules[__name__])


def get_plugins() -> tuple[()]:
    return ()


def __getattr__(name: str) -> Any:
    """A later pydantic may want more from its loader, and then gets the real one."""
    if name.startswith("__"):
        raise AttributeError(name)
    sys.modules.pop(_LOADER, None)
    return getattr(importlib.import_module(_LOADER), name)
