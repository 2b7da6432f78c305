"""What the figures were measured on."""

import os
import platform
import re
import subprocess
from importlib.metadata import version
from pathlib import Path

from speed.projects import CACHE


def description() -> str:
    model = re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    file_system = _output("df", "--output=fstype", CACHE).split()[-1]
    bash = _output("bash", "-c", "echo ${BASH_VERSION%%(*}")
    git = _output("git", "--version").removeprefix("git version ")
    return (
        f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores, {memory:.0f} GiB, "
        f"{file_system}, Linux {platform.release()}; "
        f"arios {version('arios')}, Python {platform.python_version()}, bash {bash}, git {git}"
    )


def _output(*argv: str | Path) -> str:
    return subprocess.run(argv, check=True, capture_output=True, text=True).stdout.strip()
