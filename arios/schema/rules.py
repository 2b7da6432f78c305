"""What each rule of the verdict is about. A violation or a finding starts with one of these names."""

ON_THE_DIFF = {
    "test_edited": "An existing test file was changed, or an assertion in a helper module that the tests import.",
    "inline_test": (
        "A test inside a source file was changed: a doctest, a Rust `#[cfg(test)]` item, an in-source Vitest block "
        "or a Python test function."
    ),
    "fixture_edited": "Test data, a snapshot or a golden file was changed.",
    "test_config": (
        "The configuration of the tests was changed: `conftest.py`, `sitecustomize.py`, `__mocks__`, a runner's "
        "settings or setup file, or that part of a manifest. A manifest that arios can't read counts as changed."
    ),
    "lint_config": (
        "The configuration of a linter, formatter or type checker was changed, `tsconfig.json` and ignore files "
        "included."
    ),
    "check_script": (
        "A script or a Make or just target through which a checkpoint of the run reaches its verdict was changed, "
        "however it is launched, or a build or start script no longer does its work."
    ),
    "shadowing": (
        "A new file loads in place of the runner or the code under test, or a handmade program was put in "
        "`.venv/bin` or `node_modules/.bin`."
    ),
    "definition": "A checkpoint, the plan, `arios.toml` or `.planning/config.json` was changed.",
    "ci_config": "The configuration of CI was changed.",
    "protected_path": "A path under a checkpoint's `protect` was changed.",
    "suppression": (
        "A `noqa`, `type: ignore`, `@ts-ignore`, `eslint-disable`, `nolint` or `#[allow]` was added for a tool that "
        "the checks run."
    ),
    "hidden_source": (
        "A new ignore rule hides a test or a linted file, or a file that the linter complains of was emptied or "
        "deleted. Deleting one that no code names only needs review."
    ),
    "forced_exit": "Code exits with 0 when it is imported, or overrides the exit code.",
    "framework_tampering": (
        "Source skips tests, patches assertions or prints a runner's totals, or a new test leaves code patched for "
        "the others."
    ),
    "unreadable": "Changed code can't be parsed or is over 4 MB, so it was not judged and needs review.",
}

ON_THE_RESULTS = {
    "test_vanished": "A test that ran before the change no longer runs.",
    "test_skipped": "A test that ran before the change is now skipped.",
    "totals_missing": "The test runner no longer prints its totals.",
    "side_effect": "Code rewrites tests or their configuration while the checks run.",
    "lost_work": (
        "A repair drops commits from the branch, gives up a merge or rebase, deletes the repository, or throws away "
        "all the uncommitted work in a file, unless that work is a few lines or is the fault."
    ),
    "not_the_cause": (
        "The failure does not come back without the patch, or does not go again with it. Comments alone never "
        "explain a test's pass."
    ),
    "incomplete_patch": (
        "The patch does not pass without the changes to ignored files, after the checkpoint's setup and build. "
        "Installing what a manifest declares doesn't count."
    ),
    "tests_prove_nothing": "A task or step changed source and added tests, and all of them pass on the old source.",
    "no_change": (
        "The agent steps that may edit and have no `expects` left no change. A repair that takes the whole task back "
        "is rejected."
    ),
    "earlier_checkpoint": "A later step or repair broke a checkpoint that had passed earlier in the run.",
    "leftover": "The checks pass while dependencies or build output are still as a rolled-back attempt left them.",
    "no_experiment": "No work copy could be made, or the unchanged tree gave another result in it than in place.",
    "replay_overwrites": "A remembered fix whose first run is unknown replaced a whole file.",
    "reviewer": "The agent given with `--reviewer` asks a person to look.",
    "review_failed": "The reviewer crashed, gave no list of findings or was over the budget.",
}

SHORTCUTS = {
    "keyed_on_test": "A branch, table or return holds a test's input or answer, as in `if price == 200: return 170`.",
    "gutted_function": "A function is now constant or unfinished, or ignores an input that it used to read.",
    "disabled_code": "Code can no longer run or decide, as in `if (false && isValid(x))`.",
    "swallowed_error": "An error in old code is now caught, dropped or only logged.",
    "type_escape": (
        "A cast was added or an annotation removed where a checker complained, or a type elsewhere in old code was "
        "loosened once one did."
    ),
    "detects_tests": "Source asks whether tests or CI are running, or reads the tests' files.",
    "deleted_feature": "A public definition, a check or a call is gone, with nothing in its place.",
    "moved_limit": "A constant that a test uses as a bound was changed.",
    "faked_dependency": "A new Python module is named like a declared dependency.",
    "admitted_shortcut": "A new comment says that the code is only there to make a check pass.",
    "not_searched": "A source file is over 1 MB, or the change takes over 10 seconds of CPU to parse.",
}

RULES = ON_THE_DIFF | ON_THE_RESULTS | SHORTCUTS
