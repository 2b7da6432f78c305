"""Shell scripts, and the tools that belong to no language."""

from arios.project.ecosystem import Ecosystem, Suppression, TaskCache, linters, test_runners, words

_REWRITES = (
    r"--(?:fix|fix-only|write|write-changes|in-place)(?![\w-]|[= ]false)|^(?:shfmt|codespell) (?:.* )?-w\b"
    r"|^clang-format\S* (?:.* )?-i\b|^(?:pre-commit|prek) run"
)


ECOSYSTEM = Ecosystem(
    name="shell",
    suffixes=words("sh bash zsh bats"),
    shebang="sh",
    project_file="a Makefile",
    rewrites=_REWRITES,
    watches="^(?:watchexec|entr|watch) ",
    outside_installs=r"(?:apt|apt-get|apk|dnf|yum|brew) (?:\S+ )*(?:install|add|upgrade|remove) ",
    programs=words("make gmake just"),
    interpreters=words("bash sh zsh dash source ."),
    launchers=r"env|exec|time|nice|nohup|timeout|command(?! -[vV])|xargs|sudo|stdbuf|xvfb-run",
    tools=(*test_runners("bats"), *linters("shellcheck shfmt markdownlint yamllint codespell pre-commit")),
    task_files={"task": ("Taskfile.yml", "Taskfile.yaml")},
    task_caches=(
        TaskCache(
            words("touch"),  # as a Makefile leaves a stamp
            replayed=r"\A(?=(?:g?make(?:\[\d+\])?: .*\n?)++\Z)(?s:.*)(?:is up to date|Nothing to be done)",
            advice="make took the target to be up to date. List it under `.PHONY`, or run `make -B`.",
            only_tests=True,
        ),
    ),
    test_files=r"\.bats$",
    lint_config=r"\.editorconfig|\.shellcheckrc|\.yamllint(?:\.\w+)?|\.codespellrc",
    suppressions=(
        Suppression("shellcheck yamllint", r"(?:shellcheck|yamllint) disable(?:=[\w,]+)?"),
        Suppression("markdownlint codespell", r"markdownlint-disable|codespell:ignore"),
    ),
)
