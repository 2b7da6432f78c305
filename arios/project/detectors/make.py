"""Detects the target of a Makefile or justfile that runs the tests."""

import re

from arios.project.detectors.effects import harmless_part, why_no_check
from arios.project.detectors.survey import Findings, Found, Survey
from arios.project.recipes import JUSTFILES, MAKEFILES, Recipes, Rule
from arios.project.scripts import reached
from arios.project.tree import joined


def detect(survey: Survey) -> Findings | None:
    for program, names in (("make", MAKEFILES), ("just", JUSTFILES)):
        name = next(filter(survey.has, names), None)
        recipes = Recipes(name or "", survey.text(name) if name else "")
        targets = [target for target in ("test", "tests", "check") if target in recipes.rules]
        for target in targets:
            if not _only_compiles(recipes, target):
                is_phony = program == "just" or target in recipes.rules.get(".PHONY", Rule()).needs
                # Make takes a folder named like the target for its finished work.
                is_shadowed = not is_phony and survey.tree.names_in(joined(survey.project, target))
                return _findings(survey, f"{program} -B {target}" if is_shadowed else f"{program} {target}")
        if targets:
            return Findings([Found("build", f"{program} {targets[0]}")])
    return None


def _only_compiles(recipes: Recipes, target: str) -> bool:
    """Whether the target builds a program, which may be named `test`, and doesn't run it."""
    lines = [line for lines in recipes.judging([target]).values() for line in lines]
    has_sources = any(re.search(r"\.(?:o|c|cc|cpp|cxx)$", word) for word in recipes.compiler_words([target]))
    return has_sources and all(re.match(r"@?-?(?:echo|printf|mkdir|rm) [^;&|]*$", line) for line in lines)


def _findings(survey: Survey, command: str) -> Findings:
    tree, project = survey.tree, survey.project
    reason = why_no_check(tree, command, project)
    if not reason:
        return Findings([Found("test", command)])
    rest = harmless_part(tree, command, project) or ""
    calls = [call for call in reached(tree, rest, project) if call.program != "echo"]
    # Make's own variables and files mean nothing outside it.
    runs_tests = "$" not in rest and any(not call.tool or call.tool.runs_tests for call in calls)
    return Findings([Found("test", rest)] if runs_tests and "rewrites" in reason else [], left_out={command: reason})
