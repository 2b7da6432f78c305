"""Finds out, before anything runs, whether git would refuse the commit at the end of a run."""

from arios.process.supervisor import Supervisor
from arios.schema.errors import InvalidInput
from arios.workspace.commits import with_identity
from arios.workspace.git import Git
from arios.workspace.location import Location


def require_able_to_commit(location: Location, in_a_copy: bool) -> None:
    """Raise InvalidInput with git's own words. A copy belongs to the user, whoever owns the original."""
    assert location.git_dir
    with Supervisor() as supervisor:
        git = Git.plumbing(supervisor, location.root, location.git_dir) if in_a_copy else Git(supervisor, location.root)
        _require(git, "git refuses this checkout", "rev-parse", "--git-dir")
        git = with_identity(git)
        for role in ("AUTHOR", "COMMITTER"):
            _require(git, "git has no name and address to commit under", "var", f"GIT_{role}_IDENT")
        if git.attempt("config", "--bool", "commit.gpgSign").output.strip() == b"true":
            _require(git, "git can't sign commits here", "commit-tree", "-S", "-m", "Try signing", git.empty_tree())


def _require(git: Git, problem: str, *arguments: str) -> None:
    outcome = git.attempt(*arguments)
    if not outcome.ok:
        raise InvalidInput(
            f"--commit can't work, since {problem}. Fix that, or leave the flag out. {outcome.tail.strip()}"
        )
