"""Rust: Cargo, its tests and Clippy."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from arios.project.ecosystem import (
    Ecosystem,
    Fixer,
    MixedFile,
    PlanWords,
    RunnerPlugin,
    Suppression,
    Tool,
    Tricks,
    words,
)
from arios.project.grammar import Grammar
from arios.project.manifests import Document, read_toml, table, values_at
from arios.project.source import SLASH_COMMENT, Source, Span, squeezed
from arios.project.tree import DiskTree, Tree

_ATTRIBUTE = r"(?:#\[(?:[^\[\]]|\[[^\[\]]*+\])*+\]\s*)"
_TEST_ITEM = rf"{_ATTRIBUTE}{{0,9}}#\[(?:cfg\((?:all\()?test\b|(?:\w+::)*test\b)[^\n\]]*\]\s*{_ATTRIBUTE}*+[^;{{]*"
_EXAMPLE = r"(?s)```(?!text|toml|json|sh|bash|ignore|console)([^\n]*\n.*?)```|```[^\n]*\n.*?```"
_CARGO = r"cargo(?: [+-]\S+)*"


class RustSource(Source):
    comment = SLASH_COMMENT
    string = r"""\bb?r(?P<fence>#*)".*?(?:"(?P=fence)|\Z)|"(?:[^"\\]|\\.)*+"?|'(?:[^'\\]|\\[^']{1,9}|\\')'"""
    test = r"#\[(?:\w+::)*(?:test|rstest)\b"
    suite = r"(?:pub(?:\(\w+\))? )?mod \w+\s*\{"
    skip = rf"{Source.skip}|#\[ignore"
    import_statement = r"(?:pub )?use\s"
    declaration = rf"{_ATTRIBUTE}*+(?:(?:pub|async)\s+)*(?:const|let|type|fn|struct|enum|static|mod)\s+(\w+)"
    addition = r"impl\b(?:[^{]*\bfor\b|<[^{]*?>)?\s+(\w+)"
    zero_exit = r"(?:\bprocess::|(?<![\w.]))exit\(\s*0\s*\)"

    def inline_tests(self) -> list[Span]:
        found = [Span(0, 0)]
        while item := re.compile(_TEST_ITEM).search(self.bare, found[-1].end):
            has_body = self.bare.startswith("{", item.end())
            found.append(Span(item.start(), self.closing(item.end()) if has_body else item.end()))
        return found[1:]

    def examples(self) -> list[str]:
        """Each item's documentation is read alone, so that a stray fence in one doesn't turn the next inside out."""
        found = (example for text in self._documentation() for example in re.findall(_EXAMPLE, text) if example)
        return [squeezed(RustSource(example).code) for example in found]

    def _documentation(self) -> list[str]:
        blocks: list[list[str]] = []
        end = 0
        for span in self.comments:
            if self.text.startswith(("///", "//!"), span.start):
                if not blocks or self.bare[end : span.start].strip():
                    blocks.append([])
                blocks[-1].append(span.of(self.text)[3:])
                end = span.end
        return ["\n".join(lines) for lines in blocks]


def _imported_files(file: Path, text: str, project: Path) -> Iterator[Path]:
    for folder in (file.parent, file.parent.parent / "src"):
        yield folder / "lib.rs"
        for name in re.findall(r"\b(?:use \w{1,80}::|mod )(\w{1,80})", text):
            yield from (folder / f"{name}.rs", folder / name / "mod.rs")


def _cargo_toml(manifest: Document) -> Document:
    parts = values_at(
        manifest,
        *("lints", "package.autotests", "workspace.lints", "workspace.exclude", "workspace.default-members"),
        *("profile.dev.overflow-checks", "profile.dev.debug-assertions"),
        *("profile.test.overflow-checks", "profile.test.debug-assertions"),
        *("lib.test", "lib.doctest", "lib.harness"),
    )
    for kind, keys in {"bin": "test doctest harness", "test": "test doctest harness required-features path"}.items():
        targets = manifest.get(kind)
        for target in map(table, targets if isinstance(targets, list) else []):
            parts |= {f"{kind}.{target.get('name')}.{key}": target.get(key) for key in keys.split()}
    return parts


def _cargo_config(config: Document) -> Document:
    compilers = [f"build.{key}" for key in table(config, "build") if key.startswith("rust")]
    return values_at(config, "alias", "target", "env", *compilers)


def _copy_variables(tree: Tree, project: str, env: Mapping[str, str]) -> dict[str, str]:
    """In a target folder that they shared, Cargo would take the original's build for the copy's."""
    folder = tree.root / project
    homes = [*(above / ".cargo" for above in (folder, *folder.parents)), Path(env.get("CARGO_HOME") or "~/.cargo")]
    chosen = [folder / env[name] for name in ("CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR") if env.get(name)]
    for home in map(Path.expanduser, homes):
        configs = DiskTree(home)
        build = table(read_toml(configs.text("config.toml") or configs.text("config")), "build")
        if "target-dir" in build:
            chosen.append(home.parent / str(build["target-dir"]))
    if not chosen:
        return {}
    target = Path(os.path.normpath(chosen[0]))
    return {"CARGO_TARGET_DIR": str(target if target.is_relative_to(tree.root) else folder / "target")}


_GRAMMAR = Grammar(
    package="tree_sitter_rust",
    kinds={
        "function": "function_item closure_expression",
        "parameters": "parameters closure_parameters",
        "type": "struct_item enum_item trait_item impl_item type_item",
        "block": "block",
        "branch": "if_expression",
        "case": "match_arm",
        "loop": "for_expression while_expression loop_expression",
        "return": "return_expression",
        "raise": "try_expression",
        "call": "call_expression macro_invocation",
        "assignment": "let_declaration assignment_expression compound_assignment_expr const_item static_item",
        "operation": "binary_expression",
        "list": "array_expression tuple_expression token_tree",
        "string": "string_literal raw_string_literal char_literal",
        "number": "integer_literal float_literal",
        "constant": "boolean_literal unit_expression",
        "name": "identifier self",
        "member": "field_identifier type_identifier",
        "import": "use_declaration",
        "attribute": "attribute_item inner_attribute_item",
        "comment": "line_comment block_comment",
        "wrapper": "expression_statement parenthesized_expression else_clause empty_statement",
    },
    receivers="self",
    plain_calls="vec new default from into to_string to_owned to_vec",
    logging=r"(?:e?print(?:ln)?|dbg|(?:\w+::)?(?:trace|debug|info|warn|error))!",
    no_effect=r"let _ = &?\w+;",
    failure=r"Err\(|(?:panic|bail|ensure|assert\w*|unreachable)!",
    unfinished=r"(?:todo|unimplemented)!",
    catch_all=r"Err\(\w+\) =>|if let Err\(\w+\)",
    discard=r"let _ = .*\)|.*(?:\.ok|\) ?\.unwrap_or_default)\(\)$"
    r"|.*\.parse[^.]*\.unwrap_or\(|(?:\w+::)*catch_unwind\(",
    type_escape=r"unsafe \{.*|(?:\w+::)*transmute\b.*",
    test_probe=r"(?:#\[cfg\(not\(|cfg!\((?:not\()?)test\b|(?:\w+::)*thread::current\(\)\.name",
    private=r"(?!pub )",
)

ECOSYSTEM = Ecosystem(
    name="rust",
    suffixes=words("rs"),
    source=RustSource,
    user_caches=("~/.cargo/registry", "~/.cargo/git", "$CARGO_HOME/registry", "$CARGO_HOME/git", "$CARGO_TARGET_DIR"),
    grammar=_GRAMMAR,
    order=30,
    rewrites=rf"^(?:{_CARGO} fmt|rustfmt)\b(?!.* --check)|^{_CARGO} fix",
    watches=f"^{_CARGO} watch",
    project_file="Cargo.toml",
    manifests=words("Cargo.toml Cargo.lock"),
    installed=r"target/(?:debug|release|tmp)",
    libraries=r"\.rustup|\.cargo/(?:registry|git)|library/(?:core|std|alloc)/src|(?<=^/)rustc",
    imported_files=_imported_files,
    build_caches={"target": "CACHEDIR.TAG"},
    built_dependencies=words("CACHEDIR.TAG debug/deps debug/build debug/.fingerprint"),
    outside_installs=f"{_CARGO} install ",
    copy_variables=_copy_variables,
    programs=words("cargo"),
    tools=(
        Tool(
            "cargo test",
            f"{_CARGO} test",
            runs_tests=True,
            log_format="cargo",
            other_jobs="--no-run|--message-format.*",
        ),
        Tool("cargo test", f"{_CARGO} nextest", runs_tests=True),
        Tool("clippy", f"{_CARGO} clippy"),
        Tool("rustfmt", f"rustfmt|{_CARGO} fmt"),
        Tool("rustc", f"rustc|{_CARGO} check"),
    ),
    fixers=(Fixer(f"{_CARGO} fmt", "", "--check", r"(?m)^Diff in ", formats=(".rs",)),),
    plan_words=PlanWords("cargo rustc rustfmt", need_arguments="cargo", subcommands="clippy nextest"),
    stopped_early=r"to rerun pass(?![\s\S]*targets? failed)|process didn't exit successfully.*signal",
    runner_plugins=(RunnerPlugin(words("cargo"), program="cargo"),),
    test_config=r"nextest\.toml|\.?tarpaulin\.toml",
    lint_config=r"\.?(?:clippy|rustfmt)\.toml",
    mixed_files=(
        MixedFile(r"Cargo\.toml", read_toml, _cargo_toml, jobs=r"test\..*"),
        MixedFile(r"\.cargo/config(?:\.toml)?", read_toml, _cargo_config),
    ),
    totals="test result: ok",
    suppressions=(
        Suppression("clippy rustc", r"#!?\[\s*(?:cfg_attr\([^\n]*?)?(?:allow|expect)\s*\([^)]*\)", in_code=True),
        Suppression("rustfmt", "rustfmt::skip", in_code=True),
    ),
    narrow_suppression=r"#\[(?:allow|expect)\((?!(?:clippy::)?(?:all|warnings|unused|pedantic|correctness)\))[\w:]+\)",
    strictness=r"#!\[(?:deny|forbid)\([^)]*\)\]",
    tricks=Tricks(
        replaces_framework=r"macro_rules!\s*(?:debug_)?assert(?:_eq|_ne)?\b",
        equals_everything=r"fn eq\([^)]*\)\s*->\s*bool\s*\{\s*true\s*\}",
        detects_runner=r"cfg!\(test\)",
    ),
)
