"""Detects the checks of a Ruby project: RSpec or minitest, and RuboCop or Standard."""

import re

from arios.project.detectors.survey import Findings, Found, Survey
from arios.project.ecosystems.ruby import RAKEFILES
from arios.project.tree import Tree, joined

_PROJECT_FILES = r"Gemfile|\.rspec|\.rubocop\.yml|[Rr]akefile(?:\.rb)?|.+\.gemspec"
_MINITEST_FILE = r"(?:/(?:test|spec)_[^/]*|_test|_spec)\.rb$"
_LOAD_MINITEST_FILES = (
    """ruby -Ilib -Itest -e 'Dir["./test/**/{test_*,spec_*,*_test,*_spec}.rb"].sort.each { require _1 }' -- -v"""
)


def detect(survey: Survey) -> Findings | None:
    tree, project = survey.tree, survey.project
    names = tree.names_in(project)
    if not any(re.fullmatch(_PROJECT_FILES, name) for name in names):
        return None
    prefix = "bundle exec " if "Gemfile" in names else ""
    findings = Findings(setup="bundle check || bundle install" if prefix else "")
    if ".standard.yml" in names:
        findings.checks.append(Found("lint", f"{prefix}standardrb --no-fix", lacks=_unbundled(survey, "standard")))
    elif ".rubocop.yml" in names:
        findings.checks.append(Found("lint", f"{prefix}rubocop", lacks=_unbundled(survey, "rubocop")))
    # The runners name their passing tests only when verbose.
    tests = []
    if _holds(tree, joined(project, "spec"), r"_spec\.rb$"):
        tests.append(f"{prefix}rspec -f documentation")
    if _holds(tree, joined(project, "test"), _MINITEST_FILE):
        tests.append(_minitest_command(tree, project, prefix))
    if tests:
        findings.checks.append(Found("test", " && ".join(tests)))
    return findings


def _unbundled(survey: Survey, gem: str) -> str | None:
    """Says so if Bundler would not find the gem."""
    if not survey.has("Gemfile"):
        return None
    if not survey.is_fresh:
        return None if survey.answers(["bundle", "info", "--path", gem]) else f"{gem} is not in the installed bundle"
    manifests = [name for name in survey.tree.names_in(survey.project) if re.search(r"^Gemfile|\.gemspec$", name)]
    return None if any(gem in survey.text(name) for name in manifests) else f"{gem} is not in the Gemfile"


def _holds(tree: Tree, folder: str, pattern: str) -> bool:
    return any(re.search(pattern, path) for path in tree.walk(folder, lambda _: True))


def _minitest_command(tree: Tree, project: str, prefix: str) -> str:
    if tree.has(joined(project, "bin/rails")):
        return "bin/rails test -v"
    rakefile = "".join(tree.text(joined(project, name)) for name in RAKEFILES)
    if re.search(r"""TestTask\.(?:new|create)(?![ (]*[:"'](?!test(?![\w:])))""", rakefile):
        return f"{prefix}rake test TESTOPTS=-v"
    return prefix + _LOAD_MINITEST_FILES
