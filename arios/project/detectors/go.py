"""Detects the checks of a Go module or workspace."""

import re

from arios.project.detectors.ci_commands import ci_checks
from arios.project.detectors.survey import Findings, Found, Survey
from arios.project.paths import own_files


def detect(survey: Survey) -> Findings | None:
    used = re.findall(r"(?m)^\s*(?:use\s+)?\(?\s*(\.(?:/[\w./-]*)?)\s*\)?\s*(?://.*)?$", survey.text("go.work"))
    if not used and not survey.has("go.mod"):
        return None
    packages = " ".join(f"{folder.rstrip('/')}/..." for folder in used or ["."])
    # Without -o, a module of one main package would leave its program in the tree.
    checks = [Found("build", f"go build -o /dev/null {packages}"), Found("test", f"go test -v {packages}")]
    if any(call.words == ["go", "vet", "./..."] and call.cwd == survey.project for call in ci_checks(survey)):
        checks.append(Found("lint", f"go vet {packages}"))
    files = own_files(survey.tree, survey.project)
    return Findings(checks, has_tests=any(path.endswith("_test.go") for path in files))
