"""Root causes that read the same whichever tool reports them."""

import re

from arios.schema.results import Category

Categories = tuple[tuple[Category, str], ...]  # each with a pattern; the first that is found wins

_CAUSES: Categories = (
    ("build_error", r"does not provide an export named|Named export '"),
    ("port_in_use", r"EADDRINUSE|[Aa]ddress already in use|[Pp]ort (?:\d{1,5} )?is (?:already )?(?:in use|allocated)"),
    (
        "missing_dependency",
        r"ModuleNotFoundError|No module named|cannot import name|MODULE_NOT_FOUND"
        r"|Cannot find (?:module|package|dependency)"
        r"|[Ff]ailed to (?:resolve (?:import|entry)|load url)|(?:Could not|Can't|Cannot) resolve ['\"]"
        r"|UNRESOLVED_IMPORT|PackageNotFoundError|DistributionNotFound|cannot open shared object file",
    ),
    ("syntax_error", r"\A(?:SyntaxError|IndentationError|TabError)\b|PARSE_ERROR|Transform failed|Parse failure"),
    ("type_error", r"error TS2\d{3}:"),
    (
        "config_error",
        r"import file mismatch|TOMLDecodeError|must contain at least one test|No test suite found|Must use import",
    ),
    ("permission", r"EACCES|EPERM|PermissionError|[Pp]ermission denied|[Oo]peration not permitted"),
    ("command_not_found", r"command not found|spawn(?:Sync)? \S{1,200} ENOENT|executable file not found"),
)


def category_in(categories: Categories, text: str, otherwise: Category) -> Category:
    return next((category for category, pattern in categories if re.search(pattern, text)), otherwise)


def cause_of(message: str, otherwise: Category) -> Category:
    """The category of an error outside any test."""
    category = category_in(_CAUSES, message, otherwise)
    # JSON.parse throws SyntaxError about data, while the code is sound.
    is_about_data = category == "syntax_error" and re.search(r"in JSON|valid JSON|JSON input", message)
    return otherwise if is_about_data else category
