import fcntl
import subprocess
from pathlib import Path

import pytest

RUNNERS = Path(__file__).with_name("runners")


@pytest.fixture(scope="session")
def node_modules():
    """The test runners, Vite and pnpm, installed into an ignored folder when their package.json has changed."""
    manifest = (RUNNERS / "package.json").read_text()
    stamp = RUNNERS / "node_modules" / ".installed-for"
    with (RUNNERS / "package.json").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # other xdist workers may want them too
        if not stamp.exists() or stamp.read_text() != manifest:
            command = ["npm", "install", "--include=dev", "--no-package-lock", "--no-audit", "--no-fund"]
            subprocess.run(command, cwd=RUNNERS, check=True, capture_output=True)
            stamp.write_text(manifest)
    return stamp.parent
