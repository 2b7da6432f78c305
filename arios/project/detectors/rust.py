"""Detects the checks of a Cargo package or workspace."""

import re

from arios.project.detectors.ci_commands import ci_checks, text_of
from arios.project.detectors.survey import Findings, Found, Survey
from arios.project.paths import own_files


def detect(survey: Survey) -> Findings | None:
    if not survey.has("Cargo.toml"):
        return None
    scope = " --workspace" if re.search(r"(?m)^\[workspace\]", survey.text("Cargo.toml")) else ""
    checks = [Found("build", f"cargo build{scope}"), Found("test", f"cargo test{scope} --no-fail-fast")]
    findings = Findings(checks, has_tests=_has_tests(survey))
    is_pinned = re.search(r"\d\.\d+|\d{4}-", survey.text("rust-toolchain.toml") + survey.text("rust-toolchain"))
    for call in ci_checks(survey):
        purpose = {"fmt": "format", "clippy": "lint"}.get("".join(call.arguments[:1]))
        is_new = all(check.purpose != purpose for check in checks)
        if call.program != "cargo" or call.cwd != survey.project or not purpose or not is_new:
            continue
        if purpose == "lint" and not is_pinned:
            findings.left_out[text_of(call)] = "each release of Rust has new lints, and the project pins none"
        else:
            program = f"cargo-{call.arguments[0]}"
            lacks = f"{program} is not installed" if survey.answers([program, "--version"]) is None else None
            checks.append(Found(purpose, text_of(call), lacks=lacks))
    return findings


def _has_tests(survey: Survey) -> bool:
    files = own_files(survey.tree, survey.project)
    sources = (path for path in files if path.endswith(".rs"))
    return any(re.search(r"test|```|include_str!|//[/!] {4}", path + survey.tree.text(path)) for path in sources)
