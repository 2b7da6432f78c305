"""Works out a checkpoint from a project's own manifests, its CI and what is installed."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path

from arios.process.supervisor import Supervisor
from arios.process.workdir import Workdir
from arios.project.detectors import go, make, node, python, ruby, rust
from arios.project.detectors.ci_commands import left_out_of_ci
from arios.project.detectors.inner_projects import inner_projects, seen_from_outside
from arios.project.detectors.survey import Findings, Found, Survey
from arios.project.ecosystem import any_ecosystem
from arios.project.missing_programs import missing_programs
from arios.project.scripts import reached
from arios.project.tree import DiskTree, Tree, joined
from arios.schema.checkpoint import Check, CheckpointConfig

# The first that finds checks gives the checkpoint's main commands. No check watches, serves or rewrites sources.
_DETECTORS = {"node": node.detect, "python": python.detect, "rust": rust.detect, "go": go.detect, "ruby": ruby.detect}
_STAGES = ("build", "lint", "test")
_TEST_TIMEOUT = "10m"
NO_TESTS = "No tests were found to run"


@dataclass
class Detection:
    config: CheckpointConfig | None = None
    """None if there is nothing to check."""
    obstacle: str | None = None
    """Why the tests can't run on this machine, and what to do."""
    has_tests: bool = False
    unverified: list[str] = field(default_factory=list)
    """What the checkpoint doesn't check although one would expect it to."""
    warnings: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    """By command of the project's, why it is no check."""
    inner_projects: list[str] = field(default_factory=list)
    """Where the project has no check of its own, the folders that look like projects."""


def detect_checkpoint(project: Path, root: Path) -> CheckpointConfig | None:
    return detect_at(project, root).config


def detect_at(project: Path, root: Path, *, is_fresh: bool = False, tree: Tree | None = None) -> Detection:
    """As `detect`, for a caller that has no Workdir."""
    with Supervisor() as supervisor:
        return detect(Workdir(project, root, supervisor), is_fresh=is_fresh, tree=tree)


def detect(workdir: Workdir, *, is_fresh: bool = False, tree: Tree | None = None) -> Detection:
    """Reads `tree`, by default the disk. With `is_fresh` the checkpoint is for a fresh clone, and has a setup.

    Only such a checkpoint, which a person will read, takes in the projects of inner folders.
    """
    tree = tree or DiskTree(workdir.root)
    survey = Survey(tree, DiskTree(workdir.root).resolve("", str(workdir.project)), workdir, is_fresh)
    found = _findings(survey)
    inner = [] if any(findings.checks for findings in found.values()) else inner_projects(survey)
    for folder in inner if is_fresh else ():
        found |= _findings_in(survey, folder)
    detection = Detection(has_tests=any(map(_has_tests, found.values())), inner_projects=inner)
    chief = next((findings for findings in found.values() if findings.checks), Findings())
    for name, findings in found.items():
        detection.left_out |= findings.left_out
        detection.warnings += findings.warnings
        if detection.has_tests and not findings.has_tests:
            findings.checks = [check for check in findings.checks if check.purpose != "test"]
        found[name] = _without_missing(survey, findings, detection)
    detection.config = _checkpoint(found, survey, detection.has_tests)
    if not detection.config and detection.unverified:
        lack = detection.unverified[0]
        advice = _install_advice(chief, lack)
        detection.obstacle = detection.obstacle or f"{lack} Nothing else is left; {advice}."
    if detection.config and not detection.has_tests:
        detection.unverified.append(f"{NO_TESTS}, so nothing shows that its code works.")
    if is_fresh:
        checks = [check for findings in found.values() for check in findings.checks]
        chosen = [call for check in checks for call in reached(tree, check.command, joined(survey.project, check.cwd))]
        detection.left_out = left_out_of_ci(survey, chosen) | detection.left_out
    return detection


def _findings(survey: Survey) -> dict[str, Findings]:
    """Returns the findings by ecosystem. A Makefile is only asked if no language has found tests."""
    found = {name: findings for name, detector in _DETECTORS.items() if (findings := detector(survey))}
    if not any(map(_has_tests, found.values())) and (findings := make.detect(survey)):
        found["shell"] = findings
    return found


def _findings_in(survey: Survey, folder: str) -> dict[str, Findings]:
    found = _findings(replace(survey, project=joined(survey.project, folder)))
    return {f"{name} in {folder}": seen_from_outside(findings, folder) for name, findings in found.items()}


def _has_tests(findings: Findings) -> bool:
    return findings.has_tests and any(check.purpose == "test" for check in findings.checks)


def _without_missing(survey: Survey, findings: Findings, detection: Detection) -> Findings:
    """Leave out the checkers that aren't installed. Tests stay, since a checkpoint without them would prove little."""
    kept = []
    for check in findings.checks:
        if check.purpose == "test" or (check.purpose == "build" and _has_tests(findings)):
            kept.append(check)
            if lack := _lack(survey, findings, check, survey.is_fresh, only_known=True):
                advice = _install_advice(findings, lack)
                detection.obstacle = detection.obstacle or f"`{check.command}` can't run: {lack}; {advice}."
    # Whoever installs the project so that its tests can run gets the checkers that it declares too.
    will_install = survey.is_fresh or detection.obstacle is not None
    by_lack = defaultdict(list)
    for check in [check for check in findings.checks if check not in kept]:
        if lack := _lack(survey, findings, check, will_install):
            detection.left_out[check.command] = lack
            by_lack[lack].append(f"`{check.command}`")
        else:
            kept.append(check)
    detection.unverified += [f"{lack}, so the checks leave out {' and '.join(each)}." for lack, each in by_lack.items()]
    return replace(findings, checks=[check for check in findings.checks if check in kept])


def _install_advice(findings: Findings, lack: str) -> str:
    if findings.install_advice or not findings.setup:
        return findings.install_advice or "install it"
    if lack.startswith(f"{findings.setup.split()[0]} is not installed"):
        return f"install it, and run `{findings.setup}`"
    return f"run `{findings.setup}`"


def _lack(survey: Survey, findings: Findings, check: Found, will_install: bool, only_known: bool = False) -> str | None:
    """With `only_known`, a program that neither arios nor the project knows is a typo to repair, and is not missing."""
    if check.lacks:
        return check.lacks
    known = any_ecosystem()
    names = {tool.name for tool in known.tools} | known.programs | known.interpreters
    cwd = joined(survey.project, check.cwd)
    for program in missing_programs(survey.tree, survey.workdir, check.command, cwd, may_fetch=only_known):
        is_toolchain = survey.is_fresh and not only_known and program in known.programs | known.interpreters
        if findings.provides(program) or is_toolchain:
            if not will_install:
                return f"{program} is not installed"
        elif program in names or not only_known:
            return f"{program} is not installed"
    return None


def _checkpoint(found: dict[str, Findings], survey: Survey, has_tests: bool) -> CheckpointConfig | None:
    """The first ecosystem gives the stages, and every other command is a named check."""
    found = {name: findings for name, findings in found.items() if findings.checks}
    if not found:
        return None
    keys: dict[str, object] = {"description": f"Detected from the project's files: {', '.join(found)}"}
    checks: dict[str, Check] = {}
    for number, (name, findings) in enumerate(found.items()):
        for check in findings.checks:
            if not number and not check.label and check.purpose in _STAGES:
                keys[f"{check.purpose}_command"] = check.command
            else:
                label = f"{check.purpose}:{check.label or name}"
                if label in checks:  # as when a workspace has a package named `python`
                    label = f"{label} ({len(checks) + 1})"
                checks[label] = Check(name=label, run=check.command, cwd=check.cwd or None)
    purposes = {check.purpose for findings in found.values() for check in findings.checks}
    if "test_command" in keys:
        keys["test_timeout"] = _TEST_TIMEOUT
    if "test" in purposes and len(purposes) > 1 and not has_tests:
        keys["allow_no_tests"] = True  # The command stays, to run the tests that a later task adds.
    if survey.is_fresh and (setups := [findings.setup for findings in found.values() if findings.setup]):
        keys["setup_command"] = "\n".join(setups)
    return CheckpointConfig.model_validate({**keys, "checks": list(checks.values())})
