"""Holds a shell back between its start and its script.

bash takes longer to start than arios takes to record one step's end and the next one's start, so both happen at once.
The shell then waits for a line on a pipe. If arios dies first, the pipe closes and the script never runs.
"""

import os

from arios.process.command import LONGEST_ARGUMENT, SHELL, Command

HOLD_FD = 3
HOLD_VARIABLES = {"BASH_ENV": os.path.join(os.path.dirname(os.path.abspath(__file__)), "hold.bash")}

# With any of these, bash skips $BASH_ENV, or the script could tell that it was held.
_IN_THE_WAY = frozenset(
    {"BASH_ENV", "POSIXLY_CORRECT", "POSIX_PEDANTIC", "REPLY", "SHELLOPTS", "SSH_CLIENT", "SSH2_CLIENT", "TMOUT"}
)
_BASH_FINDS_THE_FILE = (
    os.access(HOLD_VARIABLES["BASH_ENV"], os.R_OK)
    and set(HOLD_VARIABLES["BASH_ENV"]).isdisjoint("$`\\")  # bash expands the name
    and (os.getuid(), os.getgid()) == (os.geteuid(), os.getegid())
)


def can_be_held(command: Command) -> bool:
    """Whether the command is a plain shell script, whose shell is sure to wait."""
    is_short_script = tuple(command.argv[:-1]) == SHELL and len(command.argv[-1]) <= LONGEST_ARGUMENT
    starts_plainly = not (command.prefix or command.on_terminal or command.keep_running)
    return is_short_script and starts_plainly and _BASH_FINDS_THE_FILE and _IN_THE_WAY.isdisjoint(command.env)
