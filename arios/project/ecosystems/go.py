"""Go: modules, `go test`, `go vet` and golangci-lint."""

import re
from collections.abc import Iterator
from pathlib import Path

from arios.project.ecosystem import (
    Ecosystem,
    Fixer,
    MixedFile,
    PlanWords,
    RunnerPlugin,
    Suppression,
    TaskCache,
    Tool,
    Tricks,
    linters,
    words,
)
from arios.project.grammar import Grammar
from arios.project.manifests import Document
from arios.project.source import QUOTED, SLASH_COMMENT, Source, Span


class GoSource(Source):
    comment = SLASH_COMMENT
    string = rf"`[^`]*`?|{QUOTED}"
    test = r"^func (?:Test(?!Main\b)|Example|Fuzz|Benchmark)"
    assertion = rf"{Source.assertion}|\bt\.(?:Error|Fatal|Fail)"
    import_statement = r"import\b"
    declaration = r"(?:func|const|var|type)\s+(\w+)"
    addition = r"func \((?:\w+ )?\*?(\w+)"
    hook = r"init|TestMain"
    directive = r"go:build|\+build|^//\s*Output:"
    zero_exit = r"\bos\.Exit\(\s*0\s*\)"

    def assertions(self) -> Iterator[Span]:
        """Takes in the `if` before each call of `t.Error`, since that holds the condition."""
        end = 0
        for call in super().assertions():
            condition = self.bare.rfind("if ", end, call.start) if call.of(self.bare).startswith("t.") else -1
            yield Span(condition, call.end) if condition >= 0 else call
            end = call.end


def _imported_files(file: Path, text: str, project: Path) -> Iterator[Path]:
    """A file sees its whole package without importing it. An import path ends in the folder of its package."""
    yield file.with_name(file.name.replace("_test.go", ".go"))
    folders = [file.parent]
    module = next((folder for folder in file.parents if (folder / "go.mod").is_file()), None)
    name = module and re.search(r"(?m)^module\s+(\S+)", (module / "go.mod").read_text(errors="replace"))
    if module and name:
        folders += [module / below for below in re.findall(rf'"{re.escape(name[1])}(?:/([\w./-]+))?"', text)]
    for folder in folders:
        yield from sorted(path for path in folder.glob("*.go") if not path.name.endswith("_test.go"))


def _replaced_assertions(text: str) -> Document:
    return {"replace": re.findall(r"(?:testify|go-cmp|gomega)\S*(?: v\S+)? =>.*", text)}


_GRAMMAR = Grammar(
    package="tree_sitter_go",
    kinds={
        "function": "function_declaration method_declaration func_literal",
        "parameters": "parameter_list",
        "type": "type_spec",
        "block": "block",
        "branch": "if_statement",
        "case": "expression_case",
        "loop": "for_statement",
        "return": "return_statement",
        "call": "call_expression",
        "assignment": "short_var_declaration assignment_statement var_spec const_spec",
        "operation": "binary_expression",
        "list": "literal_value",
        "pair": "keyed_element",
        "string": "interpreted_string_literal raw_string_literal rune_literal",
        "number": "int_literal float_literal",
        "constant": "true false nil",
        "name": "identifier",
        "member": "field_identifier type_identifier",
        "import": "import_declaration",
        "comment": "comment",
        "wrapper": "expression_statement parenthesized_expression statement_list expression_list literal_element"
        " var_declaration const_declaration type_declaration",
    },
    plain_calls="make new string int int64 float64",
    logging=r"(?:fmt\.F?[Pp]rint\w*|s?log(?:ger)?\.(?:Print|Debug|Info|Warn|Error)\w*|println)\(",
    no_effect=r"_ = \w+",
    failure=r"panic\(|return (?:.*, )?(?:err\b|(?:\w+\.)?[Ee]rr[A-Z]|errors\.\w+\(|fmt\.Errorf\(|&?\w+Error\{)",
    unfinished=r"panic\(.*(?i:implemented|todo)",
    catch_all=r"if (?:[^{]*; )?err != nil \{",
    discard=r"(?:_ = )?recover\(\)|(?:\w+, )*_ :?= [\w.]+\(",
    loose_type=r"any|interface ?\{\}",
    type_escape=r"unsafe\.Pointer\(.*",
    test_probe=r"testing\.(?:Testing|Short)\(|runtime\.Callers?\(|debug\.Stack\(",
    private=r"(?:func (?:\([^)]*\) )?)?+[a-z_]",
)

ECOSYSTEM = Ecosystem(
    name="go",
    suffixes=words("go"),
    source=GoSource,
    user_caches=("~/go/pkg", "$GOPATH/pkg", "$GOMODCACHE", "$GOCACHE"),
    grammar=_GRAMMAR,
    order=40,
    rewrites=r"^(?:gofmt|goimports|gofumpt) (?:.* )?-[a-z]*w\b|^go (?:fmt|fix|mod tidy(?! -diff))|^golangci-lint fmt",
    project_file="go.mod",
    manifests=words("go.mod go.sum go.work"),
    libraries=r"pkg/mod|go[\d.]*/src/(?![\w-]+\.\w+/)[a-z]+|usr/(?:local/)?go",
    imported_files=_imported_files,
    dependency_folders="vendor",
    outside_installs="go (?:install|env -w) ",
    programs=words("go"),
    launchers="go run",
    tools=(
        Tool(
            "go test",
            r"go(?: -C \S+)? test",
            runs_tests=True,
            log_format="go",
            other_jobs="-c|-list.*|-json",
            always_counts=False,
        ),
        Tool("vet", r"go(?: -C \S+)? vet"),
        Tool("gofmt", r"gofmt|go fmt"),
        *linters("goimports golangci-lint staticcheck revive"),
    ),
    fixers=(Fixer("gofmt", "-w", "-l|-d", r"(?m)^(?:diff .*)?\S+\.go$", formats=(".go",)),),
    plan_words=PlanWords(
        "go gofmt golangci-lint staticcheck", need_arguments="go", also_english="go", subcommands="vet"
    ),
    stopped_early=r"^(?:panic|fatal error): ",
    runner_plugins=(RunnerPlugin(words("go"), program="go", is_always_needed=True),),
    task_caches=(
        TaskCache(
            frozenset(),
            replayed=r"^ok +\t\S+\t\(cached\)(?! \[no tests to run)",
            advice="`go test` replayed a result from its cache. Give it `-count=1`.",
        ),
    ),
    test_files=r"_test\.go$",
    lint_config=r"\.golangci\.\w+|staticcheck\.conf",
    mixed_files=(MixedFile(r"go\.mod", _replaced_assertions),),
    global_hooks=r"^func (TestMain|init)\(",
    totals="--- PASS: ",
    suppressions=(
        Suppression(
            "golangci-lint staticcheck revive",
            r"\bnolint\w*(?:\s*:\s*[\w-]+(?:\s*,\s*[\w-]+)*)?|lint:(?:file-)?ignore(?: [\w,]+)?|revive:disable",
        ),
        Suppression(
            "vet golangci-lint staticcheck revive", r"go:build ignore|\+build ignore|^// Code generated .*DO NOT EDIT"
        ),
    ),
    narrow_suppression=r"nolint:(?!all$|typecheck$)[\w-]+|lint:ignore \w+",
    tricks=Tricks(detects_runner=r"testing\.Testing\(\)"),
)
