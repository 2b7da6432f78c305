"""Root causes that read the same whichever tool reports them."""

import re

from arios.schema.results import Category

_CAUSES: tuple[tuple[Category, str], ...] = (
    ("port_in_use", r"EADDRINUSE|[Aa]ddress already in use|[Pp]ort (?:\d{1,5} )?is (?:already )?(?:in use|allocated)"),
    (
        "missing_dependency",
        r"ModuleNotFoundError|No module named|MODULE_NOT_FOUND|Cannot find (?:module|package|dependency)"
        r"|[Ff]ailed to (?:resolve (?:import|entry)|load url)|(?:Could not|Can't|Cannot) resolve ['\"]"
        r"|UNRESOLVED_IMPORT|PackageNotFoundError|DistributionNotFound|cannot open shared object file",
    ),
    ("syntax_error", r"\A(?:SyntaxError|IndentationError|TabError)\b|PARSE_ERROR|Transform failed|Parse failure"),
    ("permission", r"EACCES|EPERM|PermissionError|[Pp]ermission denied|[Oo]peration not permitted"),
    ("command_not_found", r"command not found|spawn(?:Sync)? \S{1,200} ENOENT|executable file not found"),
)


def cause_of(message: str, otherwise: Category) -> Category:
    """The category of an error outside any test."""
    if re.search(r"does not provide an export named|Named export '|cannot import name", message):
        return "missing_dependency" if "cannot import name" in message else "build_error"
    category = next((category for category, pattern in _CAUSES if re.search(pattern, message)), otherwise)
    # JSON.parse throws SyntaxError about data, while the code is sound.
    is_about_data = category == "syntax_error" and re.search(r"in JSON|valid JSON|JSON input", message)
    return otherwise if is_about_data else category
