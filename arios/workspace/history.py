"""The checked-out commit and what has changed since one, without a snapshot."""

from arios.process.supervisor import Supervisor
from arios.workspace.git import Git
from arios.workspace.location import Location

_SIZE_MARGIN = 1024


def head_commit(location: Location, supervisor: Supervisor) -> str | None:
    if not location.git_dir:
        return None
    outcome = Git.plumbing(supervisor, location.root, location.git_dir).attempt("rev-parse", "-q", "--verify", "HEAD")
    return outcome.output.decode().strip() if outcome.ok else None


def patch_since_commit(location: Location, supervisor: Supervisor, commit: str, max_bytes: int) -> str:
    """The start of the diff from the commit to the work tree; empty if the commit is gone. Not redacted."""
    if not location.git_dir:
        return ""
    git = Git.plumbing(supervisor, location.root, location.git_dir)
    options = ("-p", "-M", "--no-color", "--no-ext-diff", "--no-textconv")
    outcome = git.attempt("diff-index", *options, commit, "--", capture=2 * max_bytes + _SIZE_MARGIN)
    whole_lines = outcome.output[:max_bytes].rpartition(b"\n")[0]
    return f"{whole_lines.decode(errors='replace')}\n" if outcome.ok and whole_lines else ""
