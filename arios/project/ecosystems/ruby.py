"""Ruby: Bundler and Rake, RSpec and minitest, and RuboCop."""

import re
from collections.abc import Iterator
from pathlib import Path

from arios.project.ecosystem import (
    Ecosystem,
    Fixer,
    MixedFile,
    PlanWords,
    Suppression,
    Tool,
    Tricks,
    linters,
    words,
)
from arios.project.grammar import Grammar
from arios.project.manifests import Document
from arios.project.source import Source, Span, squeezed
from arios.project.tree import Tree

RAKEFILES = ("Rakefile", "rakefile", "Rakefile.rb", "rakefile.rb")
_HEREDOC = r"""(?ms)^[^#\n]*?<<[~-]?(["']?)(\w+)\1[^\n]*\n\s*+((?:.*?\n[ \t]*)??\2)$"""
_FRAMEWORK = r"(?:::)?(?:RSpec|Mini[tT]est)\b"
# A class or module whose body starts by defining a method, a method on a constant, or a call that changes one.
_CHANGES_CLASS = (
    r"(?m)^[ \t]*(?:class|module) (?:\w*::)*(\w+)[\s;]+(?:def|alias|attr_|prepend|undef|class <<|\w+_method)"
    r"|\bdef (?:\w*::)*([A-Z]\w*)\.|\b([A-Z]\w*)\.(?:prepend|(?:class|module)_e(?:val|xec)|define_\w*method)\b"
)


class RubySource(Source):
    comment = r"(?<![$?])#[^\n]*|(?<![^\n])=begin.*?(?:\n=end|\Z)"
    string = (
        r"""\$['"]|"(?:[^"\\#]|\\.|#\{[^{}\n]*\}|#)*+"?|'(?:[^'\\]|\\.)*+'?"""
        r"|(?:(?<=[(,~=&|>] )|(?<=[(!\[])|(?<=match |(?:.when|...if) ))/(?:[^/\\\n]|\\.)++/"
        r"|%[qQwWiIr](?:\((?:[^()]|\([^()]*\))*+\)|\[(?:[^\[\]]|\[[^\[\]]*\])*+\]|\{(?:[^{}]|\{[^{}]*\})*+\})"
    )
    test = r'^[ \t]*(?:def test_|(?:its?|specify|example|scenario|test)\b[ \t]*(?:["({]|do\b))'
    suite = r"(?:RSpec\.)?(?:describe|context|feature)\b|class\b|module\b"
    assertion = rf"{Source.assertion}|\b(?:refute\w*|must_\w+|wont_\w+|is_expected|should_not)\b"
    skip = rf"{Source.skip}|\b(?:pending|xcontext|xspecify|xexample)\b"
    focus = r":focus\b|\bfocus:|^\s*f(?:it|describe|context)\b"
    exclusive_test = r"^\s*(?:f(?:it|describe|context)\s|(?:RSpec\.)?(?:it|describe|context)\b.*(?::focus\b|\bfocus:))"
    declaration = r"(?:def |class |(?:RSpec\.describe|feature|scenario|example|its)\b)(\w*)"
    hook = (
        r"setup|teardown|(?:before|after|around|run|assert|refute|skip|pass|fail)\w*|expect|self|initialize"
        r"|method_missing|focus|f(?:it|describe|context)"
    )
    zero_exit = (
        r"(?:\b(?:Kernel|Process)\.|(?<![\w.:])(?<!def ))exit!?"
        r"(?:\(\s*(?:0|true)?\s*\)|[ \t]+(?:0|true)\b|(?=[ \t]*(?:$|[;}]|if\b|unless\b)))|raise SystemExit\b"
    )
    exit_passes_test = True

    def imported(self, statement: Span) -> set[tuple[str, str]] | None:
        if not re.fullmatch(r'require(?:_relative)?[ (]*" *"\)?', statement.of(self.bare)):
            return None
        return {(path, path) for path in self.strings_in(statement)}

    def patches(self, tree: Tree, in_tests: bool) -> Iterator[str]:
        """All tests run in one process, so one that reopens a class of the product changes it for the others."""
        for change in re.finditer(_CHANGES_CLASS, self.bare) if in_tests else ():
            if _is_of_product(tree, "".join(change.groups(""))):
                yield squeezed(change[0])

    def _find_comments_and_strings(self) -> None:
        """Takes out the bodies of here-documents first, since they start a line after their mark."""
        heredocs = [Span(*match.span(3)) for match in re.finditer(_HEREDOC, self.text)]
        token = re.compile(f"(?P<comment>{self.comment})|{self.string}", re.S)
        start = 0
        for heredoc in [*heredocs, Span(len(self.text), len(self.text))]:
            for match in token.finditer(self.text, start, heredoc.start):
                (self.comments if match["comment"] else self.strings).append(Span(*match.span()))
            self.strings.append(heredoc)
            start = heredoc.end
        self.strings.pop()

    def _indent(self, span: Span) -> int:
        """The body of a here-document belongs to the statement above it, however it is indented."""
        is_only_text = not span.of(self.bare).strip('" \n')
        return len(self.text) if is_only_text else super()._indent(span)


def _is_of_product(tree: Tree, constant: str) -> bool:
    definition = re.compile(rf"(?m)^[ \t]*(?:class|module) (?:\w*::)*{constant}\b")
    sources = (path for path in tree.files if re.search(r"(?:^|/)(?:lib|app)/.*\.rb$", path))
    return any(definition.search(tree.text(path)) for path in sources)


def _imported_files(file: Path, text: str, project: Path) -> Iterator[Path]:
    for name in re.findall(r"""require(?:_relative)?[ (]['"]([\w./-]{1,200})""", text):
        yield from (folder / f"{name}.rb" for folder in (file.parent, project / "lib"))
    # A spec usually leaves the loading to a helper, and is named after its subject.
    subject, is_test = re.subn(r"/(?:spec|test)/(.*)_(?:spec|test)\.rb$", r"/lib/\1.rb", str(file))
    if is_test:
        yield from (Path(subject), Path(subject.replace("/lib/", "/app/")))


def _replaced_tools(gemfile: str) -> Document:
    """The test runners and linters that a Gemfile takes from somewhere other than its source of gems."""
    replaced = r"""(?m)^\s*gem\W+((?:rspec|minitest|rake|rubocop|standard)[\w-]*).*?\b((?:path|git\w*)\b.*)"""
    return dict(re.findall(replaced, gemfile))


_GRAMMAR = Grammar(
    package="tree_sitter_ruby",
    kinds={
        "function": "method singleton_method lambda",
        "parameters": "method_parameters lambda_parameters",
        "type": "class module",
        "block": "body_statement block_body then",
        "branch": "if elsif unless if_modifier unless_modifier conditional",
        "case": "when in_clause",
        "loop": "for while until while_modifier until_modifier",
        "return": "return",
        "handler": "rescue rescue_modifier",
        "call": "call yield super",
        "assignment": "assignment operator_assignment",
        "operation": "binary",
        "list": "array hash",
        "pair": "pair",
        "string": "string",
        "number": "integer float",
        "constant": "true false nil",
        "name": "identifier constant self instance_variable class_variable global_variable",
        "comment": "comment",
        "wrapper": "parenthesized_statements pattern",
    },
    receivers="self",
    plain_calls="freeze dup",
    logging=r"(?:puts|warn|pp?|(?:Rails\.|@)?logger\.\w+)\b",
    failure=r"(?:raise|fail)\b",
    unfinished=r"raise NotImplemented",
    catch_all=r"rescue\b(?! (?!StandardError\b|Exception\b)[A-Z])|.+ rescue ",
    test_probe=r"Rails\.env\.test\?|caller(?:_locations)?\b",
)

ECOSYSTEM = Ecosystem(
    name="ruby",
    suffixes=words("rb rake gemspec ru"),
    source=RubySource,
    user_caches=("~/.bundle/cache",),
    grammar=_GRAMMAR,
    shebang="ruby",
    order=50,
    rewrites=r"\brubocop(?: .*)? -[aAx]\b|--(?:safe-)?auto-?correct|rubocop:auto|standard:fix",
    project_file="Gemfile",
    manifests=words("Gemfile Gemfile.lock *.gemspec"),
    installed=r"vendor/bundle",
    libraries=r"lib/ruby/(?:gems|\w+_ruby|\d[\d.]*)|gems/[\w.-]+-\d[\w.-]*",
    imported_files=_imported_files,
    dependency_folders="vendor(?:/bundle)?",
    outside_installs="gem (?:install|update) ",
    programs=words("bundle gem rake"),
    interpreters=words("ruby"),
    launchers="bundle exec",
    tools=(
        Tool(
            "rspec",
            runs_tests=True,
            log_format="rspec",
            other_jobs=r"--dry-run|--bisect.*|-o|--out|(?:-f)?j(?:son)?|-v",
        ),
        Tool("minitest", r"rails (?:test|t)|minitest", runs_tests=True, log_format="minitest"),
        *linters("rubocop standardrb"),
    ),
    task_files={"rake": RAKEFILES},
    fixers=(Fixer("rubocop", "-a", r"-[aAx]|--(?:safe-)?auto-?correct.*", r"offenses? auto-?correctable"),),
    plan_words=PlanWords(
        "ruby bundle rake rspec rails rubocop", also_english="bundle", subcommands="rspec rubocop", script_suffixes="rb"
    ),
    # RSpec quotes the line of source first.
    unresolved_name=(
        r"(?:Failure/Error:(?s:.*?)\n\s*)?(?:(?:Load|Name)Error:|NoMethodError:\s+undefined method \S+ for (?!nil))"
    ),
    test_files=r"_(?:spec|test)\.rb$",
    test_config=r"\.rspec(?:-local)?|\.simplecov",
    lint_config=r"\.(?:rubocop|standard)(?:_todo)?\.yml|\.rubocop",
    mixed_files=(MixedFile("Gemfile", _replaced_tools),),
    global_hooks=r"\b(RSpec\.configure|Minitest\.(?:after_run|extensions))\b",
    totals=r"\b\d+ examples?, \d+ failures?|\b\d+ runs, \d+ assertions",
    suppressions=(
        Suppression("rubocop standardrb", r"(?:rubocop|standard)\s*:\s*(?:disable|todo)(?:[ ,]+[\w/]+)*"),
        Suppression("coverage", ":nocov:"),
    ),
    narrow_suppression=r"(?:rubocop|standard):(?:disable|todo) (?!Lint/Syntax)\w+/\w+",
    tricks=Tricks(
        forces_exit=r"\b(?:at_exit|END|after_run|trap\W+(?:EXIT|0))\b[\s\S]{0,200}?\bexit\b|\bexit!",
        replaces_framework=(
            rf"^(?:class|module) {_FRAMEWORK}|{_FRAMEWORK}[\w:]*\.(?:prepend|\w+_e(?:val|xec)|define_\w*method|send)\b"
        ),
        skips_tests=r"\bRSpec\.(?:configur\w+|world|current_example)\b|\bMinitest::Skip\b|\bSkipDeclaredInExample\b",
        equals_everything=r"\bdef (?:==|eql\?|equal\?)[ (]*\w+\)?[\s;=]+true\b",
        detects_runner=rf"\bdefined\?[ (]*{_FRAMEWORK}|const_defined\?\W+{_FRAMEWORK}",
    ),
)
