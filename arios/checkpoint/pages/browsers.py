"""Finds the browser for `page` checks."""

import os
import shutil
from importlib.util import find_spec
from pathlib import Path

from arios.process.extras import how_to_add_extra
from arios.schema.errors import InvalidInput

_PROGRAMS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
HOW_TO_GET_ONE = "install Chromium, run `playwright install chromium`, or give a browser's path in ARIOS_BROWSER"


def installed_browser() -> str | None:
    """None leaves the choice to Playwright, which may have downloaded one."""
    chosen = os.environ.get("ARIOS_BROWSER")
    return next(filter(None, map(shutil.which, [chosen] if chosen else _PROGRAMS)), None)


def what_pages_lack() -> tuple[str, str] | None:
    """The cause and the remedy, if no page could be checked on this machine."""
    if not find_spec("playwright"):
        return "a `page` check needs Playwright", how_to_add_extra("browser")
    if installed_browser():
        return None
    if chosen := os.environ.get("ARIOS_BROWSER"):
        return f"ARIOS_BROWSER names {chosen}, which is no program", "correct it or unset it"
    return None if _may_have_download() else ("a `page` check needs a browser", HOW_TO_GET_ONE)


def require_browser() -> None:
    if lack := what_pages_lack():
        raise InvalidInput("; ".join(lack))


def _may_have_download() -> bool:
    caches = (os.environ.get("XDG_CACHE_HOME") or "~/.cache", "~/Library/Caches")
    downloads = (Path(os.path.expanduser(cache), "ms-playwright").glob("chromium*") for cache in caches)
    return "PLAYWRIGHT_BROWSERS_PATH" in os.environ or any(map(any, downloads))
