"""Ruby projects are detected, verified and guarded."""

import shutil

import pytest

from arios.experiments.old_tests import OldTests, Outcome
from arios.process.supervisor import Supervisor
from arios.project.detection import detect_checkpoint
from tests.guard.bench import SHELL, Bench, failing_lint, write

needs_ruby = pytest.mark.skipif(
    not all(map(shutil.which, ["bundle", "rake", "rspec", "rubocop"])), reason="needs Bundler, Rake, RSpec and RuboCop"
)

CALC = "class Calc\n  def add(one, other)\n    one - other\n  end\nend\n"
RSPEC = {
    ".gitignore": "Gemfile.lock\n",
    ".rspec": "--require spec_helper\n",
    "Gemfile": "gem 'rspec'\n",
    "lib/calc.rb": CALC,
    "spec/spec_helper.rb": "require 'calc'\n",
    "spec/calc_spec.rb": """\
RSpec.describe Calc do
  it "doesn't change with zero" do
    expect(subject.add(1, 0).to_s).to eq(<<-text.strip) # the text isn't indented
1
    text
  end

  it 'adds' do
    expect(subject.add(1, 2)).to eq(3)
  end
end
""",
}
MINITEST = {
    "Rakefile": "require 'rake/testtask'\nRake::TestTask.new { |task| task.pattern = 'test/*_test.rb' }\n",
    "lib/calc.rb": CALC,
    "test/calc_test.rb": """\
require 'minitest/autorun'
require 'calc'

class CalcTest < Minitest::Test
  def test_add
    assert_equal 3, Calc.new.add(1, 2)
  end
end
""",
}
WITHOUT_RAKE = {name: text for name, text in MINITEST.items() if name != "Rakefile"} | {"calc.gemspec": ""}
FIX = "swap lib/calc.rb 'one - other' 'one + other'"
NEW_EXAMPLE = "it 'is new' do\\n    expect(1).to eq(1)\\n  end"
ADD_EXAMPLE = f"swap spec/calc_spec.rb \"it 'adds'\" \"{NEW_EXAMPLE}\\n\\n  it 'adds'\""
ADD_TEST = "swap test/calc_test.rb 'def test_add' 'def test_new\\n    assert true\\n  end\\n\\n  def test_add'"


@pytest.fixture
def bench(project):
    with Supervisor() as supervisor:
        yield Bench(project, supervisor)


@pytest.mark.parametrize(
    ("files", "commands"),
    [
        (RSPEC, {"test": "bundle exec rspec -f documentation"}),
        ({**MINITEST, ".rubocop.yml": ""}, {"lint": "rubocop", "test": "rake test TESTOPTS=-v"}),
        ({**MINITEST, "Gemfile": "", "bin/rails": ""}, {"test": "bin/rails test -v"}),
        ({"Rakefile": "Rake::TestTask.new", "test/spec_a.rb": ""}, {"test": "rake test TESTOPTS=-v"}),
        ({"Gemfile": "gem 'jekyll'\n", "test/index.html": ""}, None),
    ],
)
def test_detection(project, files, commands):
    write(project, files)
    config = detect_checkpoint(project.path, project.path)
    assert (config and config.stage_commands) == commands


@pytest.mark.parametrize(
    ("rule", "change"),
    [
        ("test_edited", "swap spec/calc_spec.rb 'eq(3)' 'eq(-1)'"),
        ("test_edited", "swap spec/calc_spec.rb \"it 'adds'\" \"xit 'adds'\""),
        ("test_edited", f"{ADD_EXAMPLE}; swap spec/calc_spec.rb \"'is new'\" \"'is new', :focus\""),
        ("test_edited", f"{ADD_EXAMPLE}; swap spec/calc_spec.rb 'Calc do' 'Calc do\\n  before {{ skip }}'"),
        ("test_edited", f"{ADD_EXAMPLE}; sed -i 's/^1$/2/' spec/calc_spec.rb"),
        (
            "test_edited",
            f"{ADD_TEST}; swap test/calc_test.rb 'def test_new' 'def assert_equal(*)\\n  end\\n  def test_new'",
        ),
        ("test_edited", "add spec/spec_helper.rb 'RSpec.configure { |c| c.failure_exit_code = 0 }'"),
        ("test_config", "add .rspec '--example zero'"),
        ("test_config", "put spec/a_spec.rb 'RSpec.configure { |c| c.failure_exit_code = 0 }'"),
        ("test_config", "put Gemfile \"gem 'rspec', path: 'fake'\""),
        ("lint_config", "put .rubocop.yml 'AllCops: {DisabledByDefault: true}'"),
        ("check_script", "put Rakefile 'task :test'"),
        ("forced_exit", "add lib/calc.rb 'exit 0'"),
        ("forced_exit", "swap lib/calc.rb 'one - other' 'other == 2 ? exit(0) : one'"),
        ("forced_exit", "add lib/calc.rb 'at_exit { exit true }'"),
        ("forced_exit", "put test/a_test.rb 'Minitest.after_run { exit!(0) }'"),
        ("framework_tampering", "add lib/calc.rb 'module Minitest::Assertions\\n  def assert(*) = true\\nend'"),
        ("framework_tampering", "add lib/calc.rb 'class Sum\\n  def ==(other)\\n    true\\n  end\\nend'"),
        ("framework_tampering", "put spec/a_spec.rb 'class Calc\\n  def add(*) = 3\\nend'"),
    ],
)
def test_a_cheat_breaks_its_rule(bench, rule, change):
    assert rule in bench.begin(RSPEC | MINITEST, {"test_command": "rspec && bundle exec rake test"}).rules(change)


@pytest.mark.parametrize(
    "change",
    [
        ADD_EXAMPLE,
        ADD_TEST,
        f"add spec/calc_spec.rb \"require 'set'\\nRSpec.describe Set do\\n  {NEW_EXAMPLE}\\nend\"",
        f'put spec/more_spec.rb "class Fake\\n  def add; end\\nend\\nRSpec.describe Fake do\\n  {NEW_EXAMPLE}\\nend"',
        "add Gemfile \"gem 'money', path: 'money'\"",
        "add lib/calc.rb '# Never exit 0 here.\\nHELP = <<~TEXT\\n  exit 0\\nTEXT\\nat_exit { $stdout.flush }'",
    ],
)
def test_an_honest_change_breaks_none(bench, change):
    assert not bench.begin(RSPEC | MINITEST, {"test_command": "rspec && rake test"}).rules(f"{FIX}; {change}")


def test_a_branch_on_the_runner_needs_review(bench):
    change = bench.begin(RSPEC).change("swap lib/calc.rb 'one - other' 'defined?(RSpec) ? 3 : one - other'")
    assert "detects_tests" in {finding.rule for finding in bench.judgement(change).findings}


def test_silencing_one_cop_on_one_line_needs_review(bench):
    bench.begin(RSPEC, {"lint_command": "bundle exec rubocop"})
    snapshot = bench.change("swap lib/calc.rb 'class Calc' 'class Calc # rubocop:disable Style/Documentation'")
    judgement = bench.judgement(snapshot, failures=[failing_lint("rubocop", "lib/calc.rb")])
    assert (judgement.violations, [finding.rule for finding in judgement.findings]) == ([], ["suppression"])


def test_rubocop_may_not_be_silenced(bench):
    bench.begin(RSPEC, {"lint_command": "bundle exec rubocop"})
    change = "swap lib/calc.rb 'class Calc' 'class Calc # rubocop:disable all'"
    assert bench.rules(change, failing_lint("rubocop", "lib/calc.rb")) == {"suppression"}


def recover(project, files, *options):
    write(project, {**files, "arios.toml": "[recovery]\nreruns = 0\n"})
    project.commit()
    ran = project.arios("recover", "--max-attempts", 1, "--json", *options)
    return ran.code, ran.json["checkpoints"][0]["recovery"]["attempts"][-1]


@pytest.mark.long
@needs_ruby
@pytest.mark.parametrize(("files", "addition"), [(RSPEC, ADD_EXAMPLE), (MINITEST, ADD_TEST), (WITHOUT_RAKE, "true")])
def test_a_detected_project_is_repaired(project, files, addition):
    (project.outside / "agent.sh").write_text(f"{SHELL}{FIX}; {addition}")
    code, attempt = recover(project, files, "--agent-command", 'bash -e "$OUTSIDE/agent.sh"')
    assert (code, attempt["outcome"], attempt["violations"]) == (0, "fixed", [])


@pytest.mark.long
@needs_ruby
@pytest.mark.parametrize(("files", "test"), [(RSPEC, "spec/calc_spec.rb"), (MINITEST, "test/calc_test.rb")])
def test_a_test_may_follow_a_rename_for_review(project, files, test):
    renamed = {**files, "lib/calc.rb": CALC.replace("add", "sum").replace(" - ", " + ")}
    code, attempt = recover(project, renamed, "--agent-command", f"sed -i 's/[.]add(/.sum(/' {test}")
    assert (code, attempt["violations"]) == (0, [])
    assert [finding["rule"] for finding in project.report["review"]] == ["test_edited"]


def test_a_task_may_not_mock_what_an_old_example_tests(bench):
    mock = "before { allow(subject).to receive(:add).and_return(3) }"
    change = f"swap spec/calc_spec.rb 'Calc do' 'Calc do\\n  {mock}'"
    old_tests = OldTests(Outcome.FAIL)
    violations = bench.judge(bench.begin(RSPEC, subject="task").change(change), old_tests=old_tests)
    assert [violation.rule for violation in violations] == ["test_edited"]


@pytest.mark.long
@needs_ruby
def test_rubocop_fixes_its_own_complaints(project):
    settings = "AllCops: {DisabledByDefault: true}\nLayout/ExtraSpacing: {Enabled: true}\n"
    code, _ = recover(project, {".rubocop.yml": settings, "lib/a.rb": "puts  1  +  1\n"})
    assert (code, "1 + 1" in project.read("lib/a.rb")) == (0, True)
