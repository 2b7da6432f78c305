"""Stands in for go, to record and select tests, and to keep it from replaying their last results.

Only `go test -json` and `-v` name the tests that pass. Without `-v` this asks for JSON, and prints what a plain
run would.
"""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from typing import Any

from .orders import Orders, find_orders
from .programs import become, split_at

_OTHER_JOB = r"--?(?:test\.)?(?:json|c|list|bench|fuzz|n|h|help)(?:=.*)?"
_VERBOSE = r"--?(?:test\.)?v(?:=true)?"
_VERDICTS = {"pass": "passed", "fail": "failed", "skip": "skipped"}


def main(go: str, arguments: list[str]) -> None:
    orders = find_orders()
    if "test" in arguments[:3]:
        # The user's own -count comes later, and wins. A Makefile may pass GOFLAGS to `go build`, so it is set only now.
        os.environ["GOFLAGS"] = f"-count=1 {_flags_of(go)}".strip()
    if not orders or arguments[:1] != ["test"]:
        become(go, arguments)
    orders.leave_environment()
    flags = [*arguments, *os.environ.get("GOFLAGS", "").split()]
    if orders.by_junit_id or any(re.fullmatch(_OTHER_JOB, flag) for flag in flags):
        become(go, arguments)
    own, for_tests = split_at(arguments, "-args")
    orders.answer("go", [])
    if orders.narrows:
        own = _narrowed(go, own, orders)
    if orders.keep_going:
        own.append("-failfast=false")
    with tempfile.TemporaryDirectory() as folder:
        profile = os.path.join(folder, "profile")
        if orders.traces and not any(re.match(r"--?(?:test\.)?cover", flag) for flag in flags):
            own += [f"-coverprofile={profile}", *_cover_imports(go, own)]
        output = _Output()
        if any(re.fullmatch(_VERBOSE, flag) for flag in flags):
            code = subprocess.call([go, *own, *for_tests])
        else:
            code = output.follow([go, *own, "-json", *for_tests])
        orders.answer("go", output.records, _lines_that_ran(go, profile))
    sys.exit(code if code >= 0 else 128 - code)


def _cover_imports(go: str, arguments: list[str]) -> list[str]:
    """Return the option that also traces the module's packages which the tested ones import."""
    tested = [word for word in arguments[1:] if not word.startswith("-") and (word == "." or "/" in word)]
    template = "{{if and .Module .Module.Main .GoFiles (not .ForTest)}}{{.ImportPath}}{{end}}"
    command = [go, "list", "-e", "-deps", "-test", "-f", template, *tested]
    listing = subprocess.run(command, capture_output=True, text=True, errors="replace").stdout
    packages = [package for package in listing.split() if not package.endswith(".test")]
    return [f"-coverpkg={','.join(packages)}"] if len(packages) > 1 else []


def _lines_that_ran(go: str, profile: str) -> dict[str, list[int]]:
    """Read a coverage profile. It names files by their package's import path."""
    try:
        with open(profile, encoding="utf-8", errors="replace") as stream:
            blocks = re.findall(r"(?m)^(.+)/([^/]+):(\d+)\.\d+,(\d+)\.\d+ \d+ [1-9]\d*$", stream.read())
    except OSError:
        return {}
    folders = _folders_of(go, *{package for package, *_ in blocks}) if blocks else {}
    lines: dict[str, list[int]] = defaultdict(list)
    for package, name, first, last in blocks:
        lines[os.path.join(folders.get(package, package), name)] += range(int(first), int(last) + 1)
    return lines


def _folders_of(go: str, *patterns: str) -> dict[str, str]:
    """Return the folder of each package, by its import path."""
    command = [go, "list", "-e", "-find", "-f", "{{.ImportPath}} {{.Dir}}", *patterns]
    listing = subprocess.run(command, capture_output=True, text=True, errors="replace").stdout
    return {package: folder for package, _, folder in (line.partition(" ") for line in listing.splitlines())}


def _flags_of(go: str) -> str:
    """Return GOFLAGS, which may also be in the file that `go env -w` writes."""
    if flags := os.environ.get("GOFLAGS"):
        return flags
    return subprocess.run([go, "env", "GOFLAGS"], capture_output=True, text=True, errors="replace").stdout.strip()


def _narrowed(go: str, arguments: list[str], orders: Orders) -> list[str]:
    """Name the chosen tests, and only their packages, since linking the others takes most of the time."""
    packages = {test.partition(" > ")[0] for test in orders.tests}
    folders = {os.path.dirname(file) for file in orders.files}
    narrowed: list[str] = []
    for argument in arguments:
        is_pattern = argument.startswith("./") and argument.endswith("...") and "cover" not in narrowed[-1]
        chosen = _chosen_packages(go, argument, packages, folders) if is_pattern else []
        narrowed += chosen or [argument]
    names = [test.partition(" > ")[2].partition("/")[0] for test in orders.tests]
    if all(names) and not folders:
        narrowed.append(f"-run=^({'|'.join(map(re.escape, names))})$")
    return narrowed


def _chosen_packages(go: str, pattern: str, packages: set[str], folders: set[str]) -> list[str]:
    found = _folders_of(go, pattern).items()
    return [package for package, folder in found if package in packages or os.path.realpath(folder) in folders]


class _Output:
    """Turns the events of `go test -json` into records, and back into text."""

    def __init__(self) -> None:
        self.records: list[dict[str, Any]] = []
        self._lines: dict[str, list[str]] = defaultdict(list)
        self._logged: dict[str, list[str]] = defaultdict(list)
        self._failed: set[str] = set()
        self._subtests: dict[str, list[str]] = {}

    def follow(self, command: list[str]) -> int:
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            for line in process.stdout or ():
                self._read(line)
        for package in list(self._lines):
            self._print_package(package, has_failed=True)
        return process.returncode

    def _read(self, line: bytes) -> None:
        try:
            event = json.loads(line)
            action = event["Action"]
        except (ValueError, KeyError, TypeError):
            self._print_plain(line.decode(errors="replace"))
            return
        package = event.get("Package", "")
        test = f"{package} > {event['Test']}" if "Test" in event else None
        if action == "build-output":
            self._print_plain(event["Output"])
        elif action == "output":
            self._hold(package, test, event["Output"])
        elif action in _VERDICTS and test:
            self.records.append({"id": test, "verdict": _VERDICTS[action]})
            self._logged.pop(test, None)
        elif action in _VERDICTS:
            self._print_package(package, has_failed=action == "fail")

    def _hold(self, package: str, test: str | None, text: str) -> None:
        lines = self._lines[package]
        if not test:
            lines.append(text)
        elif text.lstrip().startswith("--- FAIL: "):
            self._failed.add(test)
            lines += self._failure_lines(test, text)
        elif re.match(r"=== [A-Z]+ | *--- (?:PASS|SKIP): ", text):
            pass
        elif text.startswith("    ") and test not in self._failed:
            self._logged[test].append(text)  # a plain run shows a test's log only if it fails
        else:
            lines.append(text)

    def _failure_lines(self, test: str, heading: str) -> list[str]:
        """Return a failure with those of its subtests below it. Since Go 1.20, their events come before its own."""
        lines = [heading, *self._logged.pop(test, [])]
        for subtest in [name for name in self._subtests if name.startswith(f"{test}/")]:
            lines += [f"    {line}" for line in self._subtests.pop(subtest)]
        is_subtest = "/" in test.partition(" > ")[2]
        if is_subtest and not heading.startswith(" "):
            self._subtests[test] = lines
            return []
        return lines

    def _print_package(self, package: str, has_failed: bool) -> None:
        lines = self._lines.pop(package, [])
        # A crash can end the package before a failed subtest's parent.
        for subtest in [name for name in self._subtests if name.startswith(f"{package} > ")]:
            lines[-1:-1] = self._subtests.pop(subtest)
        for text in lines if has_failed else lines[-1:]:
            self._print_plain(text)

    def _print_plain(self, text: str) -> None:
        if unbuilt := re.match(r"FAIL\t(\S+) \[(?:build|setup) failed\]", text):
            self.records.append({"id": unbuilt[1], "verdict": "failed", "isTest": False})
        sys.stdout.buffer.write(text.encode(errors="replace"))
        sys.stdout.buffer.flush()
