"""Says how to add one of arios's optional extras."""

import shlex
import sys


def how_to_add_extra(name: str) -> str:
    """Plain `pip` may belong to another environment, as it does after `pipx install`."""
    command = shlex.join([sys.executable, "-m", "pip", "install", f"arios[{name}]"])
    return f"install the extra with `{command}`"
