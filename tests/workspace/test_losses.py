"""What the user had in git, beyond this worktree's own files, branch and index."""

import re
import subprocess

import pytest

from tests.support import wait_until
from tests.workspace.trees import contents

HOLDINGS = """
    git rm -q --cached intended
    for name in one two three; do echo $name > run.sh; git stash push -qm $name -- run.sh; done
    git tag -a v1 -m one; git notes add -m note
    git branch idea "$(git commit-tree -p HEAD -m idea 'HEAD^{tree}')"
    git remote add origin ../nowhere; git config branch.idea.remote origin
    mkdir -p .git/hooks; echo 'exit 0' > .git/hooks/pre-push
    git worktree add -q ../other -b side; cd ../other
    echo theirs >> edited; echo staged >> staged; git add staged; echo new > new; rm run.sh
"""
SHARED_LOSSES = {
    "stash dropped": "git stash drop -q 'stash@{1}'",
    "oldest stash dropped": "git stash drop -q 'stash@{2}'",
    "stash cleared and collected": "git stash clear; git reflog expire --expire=now --all; git gc -q --prune=now",
    "stash expired": "git reflog expire --expire=now --all",
    "branch deleted": "git branch -qD idea; git reflog expire --expire=now --all; git gc -q --prune=now",
    "branch rewound": "git branch -qf idea main",
    "tag moved": "git tag -f v1 idea",
    "notes deleted": "git update-ref -d refs/notes/commits",
    "remote removed": "git remote remove origin",
    "hook deleted": "rm -r .git/hooks",
    "worktree removed": "git worktree remove --force ../other; git branch -qD side",
    "worktree's folder deleted": "rm -r ../other",
    "worktree's record deleted": "rm -r .git/worktrees",
}


def holdings(repo):
    listing = repo.sh("""
        git for-each-ref; git stash list --date=raw; git config --local --list | sort; cat .git/hooks/pre-push
        git worktree list; git -C ../other status -sb; git -C ../other diff --cached; git fsck --no-dangling
    """)
    return listing, contents(repo.path.with_name("other"))


@pytest.mark.long
@pytest.mark.parametrize("attempt", SHARED_LOSSES.values(), ids=SHARED_LOSSES)
@pytest.mark.parametrize("ending", ["undo", "keep"])
def test_what_worktrees_share_comes_back(repo, attempt, ending):
    repo.sh(HOLDINGS)
    before = holdings(repo)
    told = getattr(repo, ending)(attempt)
    assert holdings(repo) == before
    assert "put back" in str(told)


def test_a_new_stash_entry_stays_above_those_that_return(repo):
    repo.sh(HOLDINGS)
    repo.undo("git stash pop -q; git stash drop -q 'stash@{1}'; git stash push -qm newer -- edited")
    assert repo.sh("git stash list | cut -d: -f3").split() == ["newer", "three", "two", "one"]


def test_a_loss_that_is_only_told_names_commits_that_exist(repo):
    repo.sh(HOLDINGS)
    _, notes = repo.keep("git stash clear; " + SHARED_LOSSES["branch deleted"], put_back=False)
    assert repo.sh("git stash list; git branch --list idea") == ""
    for command in re.findall(r"`(git .*?)`", notes):
        repo.sh(command)
    assert repo.sh("git log -1 --format=%s NAME; git stash list | wc -l").split() == ["idea", "3"]


def test_work_that_is_gone_from_another_worktree_is_copied_out(repo):
    repo.sh(HOLDINGS)
    notes = repo.undo("cd ../other; git checkout -q edited; git clean -qf; echo more >> staged")
    assert "edited, new. The old versions are in" in notes
    assert (repo.outside / "discarded.files/edited").read_text() == "edited\ntheirs\n"
    assert repo.sh("cat ../other/edited") == "edited\n"


def test_the_work_in_a_worktree_that_stays_removed_is_copied_out(repo):
    repo.sh(HOLDINGS)
    _, notes = repo.keep(SHARED_LOSSES["worktree removed"], put_back=False)
    (copy,) = (repo.outside / "discarded.files").rglob("other/new")
    assert copy.read_text() == "new\n"
    assert "other/new" in notes


def test_a_deletion_that_is_kept_leaves_a_copy(repo):
    notes = repo.undo("rm untracked", keep=["untracked"])
    assert not (repo / "untracked").exists()
    assert (repo.outside / "discarded.files/untracked").read_text() == "mine\n"
    assert "stay deleted: untracked" in notes


def test_going_on_in_another_worktree_is_no_loss(repo):
    repo.sh(HOLDINGS)
    assert repo.undo("cd ../other; echo more >> edited; git commit -qam more; git branch next; git fetch -q .") == ""


def test_the_branch_of_a_run_beside_this_one_is_left_alone(repo):
    repo.undo("git branch arios/other-run")
    assert repo.sh("git branch --list 'arios/*'").strip() == "arios/other-run"


def test_a_bisection_is_back_where_it_was(repo):
    repo.sh("git add -A; for n in 1 2 3 4 5; do git commit -qm $n --allow-empty; done; git bisect start HEAD HEAD~5")
    before = repo.sh("git for-each-ref; git bisect log; git rev-parse HEAD")
    for attempt in ("git bisect good", "git bisect reset"):
        repo.undo(attempt)
        assert repo.sh("git for-each-ref; git bisect log; git rev-parse HEAD") == before


SECOND = "git add -A; git commit -qm second"
MERGE = f"{SECOND}; git checkout -qb side HEAD~; echo other > edited; git commit -qam other; ! git merge main"


@pytest.mark.parametrize(
    ("start", "attempt", "loss"),
    [
        (SECOND, "git reset -q --hard HEAD~", "the branch main no longer has the commit"),
        (SECOND, "git update-ref HEAD HEAD~; rm -r .git/logs; git prune", "no longer has the commit"),
        (SECOND, "git commit -q --amend -m other", "no longer has the commit"),
        (f"{SECOND}; git checkout -q --detach", "git checkout -q HEAD~", "HEAD no longer has the commit"),
        (MERGE, "git merge --abort", "the merge that was in progress"),
        (MERGE.replace("merge", "rebase"), "git rebase --abort", "the rebase that was in progress"),
        (MERGE, "git commit -qam merged", None),
        (MERGE.replace("merge", "rebase"), "git add -A; GIT_EDITOR=true git rebase --continue", None),
        (SECOND, "git reset -q --hard; git checkout -qb fix; git commit -qm fix --allow-empty", None),
    ],
)
def test_dropped_commits_and_abandoned_operations_are_found(repo, start, attempt, loss):
    repo.sh(start)
    losses, notes = repo.keep(attempt)
    assert (loss in losses[0] and loss[1:] in notes) if loss else losses == []


@pytest.mark.parametrize(
    ("ending", "attempt", "version"),
    [("keep", "git add -A", "staged\nmine\n"), ("undo", "echo a > new; git add new; echo b > new", "a\n")],
)
def test_a_version_that_only_the_index_had_is_named(repo, ending, attempt, version):
    (command,) = re.findall(r"`(git show .*?)`", str(getattr(repo, ending)(attempt)))
    assert repo.sh(command) == version


@pytest.mark.parametrize(
    ("attempt", "paths"),
    [
        ("git reset -q --hard", ["edited", "intended", "staged"]),
        ("git checkout -q edited; echo other >> edited; git commit -qam hidden", ["edited"]),
        (": > untracked; rm intended src/app.py", ["intended", "untracked"]),
        ("echo other >> edited; sed -i /more/d staged; mv untracked moved; git add -A; git commit -qm kept", []),
    ],
)
def test_work_that_was_taken_back_is_found(repo, attempt, paths):
    workspace = repo.workspace()
    before = workspace.snapshot()
    repo.sh(attempt)
    assert workspace.taken_back(before, workspace.snapshot(before)) == paths


@pytest.mark.parametrize(
    ("command", "lock"),
    [
        ("git update-ref --stdin", "refs/heads/spare.lock"),
        ('cd / && git --git-dir "$OLDPWD/.git" update-ref --stdin', "refs/heads/spare.lock"),
        ("exec 3>.git/index.lock; cat", "index.lock"),
    ],
)
def test_the_lock_of_a_living_program_stays(repo, command, lock):
    snapshot = repo.workspace().snapshot()
    with subprocess.Popen(["bash", "-c", command], cwd=repo.path, stdin=subprocess.PIPE, text=True) as holder:
        print("start\nupdate refs/heads/spare HEAD\nprepare", file=holder.stdin, flush=True)
        wait_until((repo / ".git" / lock).exists)
        notes = repo.workspace().restore(snapshot, repo.discarded)
        assert (repo / ".git" / lock).exists()
        holder.communicate("commit\n")
    assert holder.returncode == 0
    assert lock in notes[0]
