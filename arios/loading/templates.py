"""Templates for `input`, `prompt` and `feedback_template`. Jinja is imported only for a text that needs it."""

import re
from collections.abc import Iterable, Mapping

from arios.loading.template_names import TemplateError, TemplateNames, identifier

__all__ = ["KnownNames", "TemplateError", "escape", "identifier", "render", "template_names"]

BUILT_IN_NAMES = ("task", "feedback", "error", "loop_count", "step_outputs", "vars")
FEEDBACK_SUFFIXES = (
    "_feedback",
    "_previous_error",
    "_loopback_feedback",
    "_failed_at",
    "_llm_feedback",
    "_llm_loopback_feedback",
)


class KnownNames:
    """The bare names that templates may use in a plan with these steps and variables."""

    def __init__(self, step_ids: Iterable[str], variables: Iterable[str]) -> None:
        self._steps = dict.fromkeys(map(identifier, step_ids))
        self._plain = dict.fromkeys([*BUILT_IN_NAMES, *map(identifier, variables)])

    def __contains__(self, name: str) -> bool:
        return name in self._plain or any(
            name.endswith(suffix) and name.removesuffix(suffix) in self._steps for suffix in FEEDBACK_SUFFIXES
        )

    def candidates(self, name: str) -> Iterable[str]:
        """Those that a mistyped `name` may have meant."""
        yield from self._plain
        if "_" in name:
            yield from (step + suffix for step in self._steps for suffix in FEEDBACK_SUFFIXES)


def render(template: str, values: Mapping[str, object]) -> str:
    """Sandboxed and bounded. A name that is not set is empty, and values are never expanded again."""
    if _is_plain(template):
        return template
    from arios.loading import template_sandbox

    return template_sandbox.render(template, values)


def template_names(template: str) -> TemplateNames:
    if _is_plain(template):
        return TemplateNames()
    from arios.loading import template_sandbox

    return template_sandbox.names_in(template)


def escape(text: str) -> str:
    """The template that renders as `text`."""
    return re.sub(r"\{(?=[{%#]|\Z)", '{{ "{" }}', text)


def _is_plain(template: str) -> bool:
    return "{{" not in template and "{%" not in template and not ("{#" in template and "#}" in template)
