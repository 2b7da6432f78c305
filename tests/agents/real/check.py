"""Installs the real agent CLIs, and runs them under arios against a scripted model on loopback."""

import argparse
import fcntl
import os
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
import time
import traceback
from pathlib import Path

from tests.agents.real import acp, clis, fidelity, hooks, restrictions, scenarios
from tests.agents.real.record import record

NAMES = [*clis.NPM, *clis.PYPI]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "arios" / "agent-clis"
_SET_INTERFACE_FLAGS, _UP = 0x8914, 1


def main():
    parser = argparse.ArgumentParser(prog="scripts/check-agents", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(NAMES)}; by default all")
    parser.add_argument("--thorough", action="store_true", help="also the slower cases, such as rate limits")
    parser.add_argument("--hooks", action="store_true", help="only the case of `arios hook`")
    parser.add_argument("--case", action="append", help="only the cases, slow ones too, whose name has this text")
    parser.add_argument("--old", metavar="VERSION", help="only the case of this old version of one CLI")
    parser.add_argument("--record", action="store_true", help="renew the recordings that the quick tests replay")
    parser.add_argument("--cache", type=Path, default=CACHE, help="where to install them")
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := set(options.names) - set(NAMES):
        parser.error(f"no such CLI: {', '.join(sorted(unknown))}; choose from {', '.join(NAMES)}")
    names, cache = options.names or NAMES, options.cache.resolve()
    if options.old and len(names) != 1:
        parser.error("--old needs the name of one CLI")
    if options.old:
        cache /= f"old-{options.old}"
    if options.isolated:
        with socket.socket() as control:
            fcntl.ioctl(control, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP))
    else:
        for name in names:
            clis.install(name, cache, options.old)
            if name in clis.ADAPTERS and (options.thorough or options.case):
                clis.install_adapter(name, cache)
        _leave_the_network()
    if options.record:
        for name in names:
            if name != "llm":
                record(name, cache)
        return 0
    chosen = [case for case in _cases(options) if any(text in case.__name__ for text in options.case or [""])]
    if not chosen:
        parser.error(f"no case has {options.case[0]!r} in its name")
    results = [_run(name, case, cache) for name in names for case in chosen if _concerns(case, name)]
    return 0 if all(results) else 1


def _cases(options):
    hook = hooks.the_hook_sends_the_model_back_until_it_mends_the_test
    if options.hooks:
        return [hook]
    if options.old:
        return [fidelity.an_old_version_repairs_or_is_refused]
    slow = [*scenarios.SLOW, *restrictions.CASES, *fidelity.CASES, *acp.CASES]
    return [*scenarios.QUICK, *(slow if options.thorough or options.case else []), hook]


def _concerns(case, name):
    # `llm` is a plain command: arios knows neither its errors nor its permissions.
    return case is scenarios.repairs_a_project if name == "llm" else name in getattr(case, "names", NAMES)


def _leave_the_network():
    unshare = ["unshare", "--net", *(["--map-root-user"] if os.geteuid() else [])]
    if shutil.which("unshare") and subprocess.run([*unshare, "true"], capture_output=True).returncode == 0:
        os.execvp("unshare", [*unshare, sys.executable, "-m", __spec__.name, "--isolated", *sys.argv[1:]])
    print("No network namespace is available; going on with dummy keys and a loopback model.")


def _run(name, case, cache):
    started = time.monotonic()
    # Not under /tmp, which codex treats differently.
    with tempfile.TemporaryDirectory(dir=cache, ignore_cleanup_errors=True) as scratch:
        trial, failure = scenarios.Trial(name, cache, Path(scratch)), ""
        try:
            case(trial)
        except Exception:
            failure = traceback.format_exc() + getattr(trial, "stderr", "")[-3000:]
    title = case.__name__.replace("_", " ")
    print(f"{'FAIL' if failure else 'ok':4}  {name:8}  {title} ({time.monotonic() - started:.0f}s)", flush=True)
    if failure:
        print(failure)
    return not failure


if __name__ == "__main__":
    sys.exit(main())
