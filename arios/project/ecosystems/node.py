"""JavaScript and TypeScript: npm, pnpm, yarn, Bun and Deno, with their test runners and linters."""

import posixpath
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
    TaskCache,
    Tool,
    Tricks,
    linters,
    test_runners,
    tool_names,
    words,
)
from arios.project.ecosystems.node_manifests import LOCK_FILES
from arios.project.grammar import Grammar
from arios.project.manifests import Document, read_json, read_toml, table, values_at
from arios.project.source import Source, squeezed
from arios.project.syntax.javascript import ParsedJavaScript
from arios.project.tree import Tree, joined, upward

CODE = (".js", ".ts", ".tsx", ".jsx", ".mjs", ".cjs", ".mts", ".cts")
IMPLIED_SUFFIXES = (*CODE, ".json", ".d.ts", ".vue", ".node")
# TypeScript is imported by the name that it compiles to.
COMPILED_FROM = {".js": (".ts", ".tsx", ".jsx", ".d.ts"), ".mjs": (".mts",), ".cjs": (".cts",), ".jsx": (".tsx",)}
_WATCHES = (
    r"--watch(?:All|-all)?(?![\w-]|[= ]false)|\b(?:nodemon|tsc-watch|vitest (?:watch|dev)|cypress open)\b"
    r"|^(?:tsc|mocha|ava|rollup|webpack|vitest|babel)\b.* -c?w\b|^(?:vitest|playwright)\b.* --ui\b"
)
_REWRITES = (
    r"--(?:apply|apply-unsafe|update-?[sS]napshots?|test-update-snapshots)(?![\w-]|[= ]false)|^prettier .*(?<= )-w\b"
    r"|^(?:jest|vitest|ava|playwright)\b.* (?:-u|--update)(?![\w-])|^lint-staged\b|^dprint fmt"
    r"|^(?:oxfmt|deno fmt|sort-package-json|pretty-quick)\b(?!.* (?:--check|--list-different))"
    r"|^(?:gts|ultracite) fix|^nx format(?!:check)"
)
_CODE = r"\.[cm]?[jt]sx?"
_LOCAL_IMPORT = r"""\b(?:from|import|require)[ (]{0,3}['"]((?:\.|[@~]/)[^'"\n]{0,200})['"]"""
_MAIN = r'"main"\s*:\s*"([^"]{1,200})"'
_CHECK_KEYS = "jest mocha ava tap vitest jasmine c8 nyc eslintConfig eslintIgnore prettier xo standard stylelint wireit"
_NOT_FROM_THE_REGISTRY = r"file:|link:|portal:|npm:|[./~]|git|https?:|[\w-]+/"


class JavaScriptSource(ParsedJavaScript):
    test = r"(?:t\.)?(?:test|it|specify)(?:\.\w+)*|Deno\.test"
    suite = r"(?:describe|suite|context)\s*\("
    skip = rf"{Source.skip}|\b(?:test|it)\.(?:failing|fails)\b"
    exclusive_test = (
        r"\b(?:test|it|specify|describe|suite|context|Scenario)(?:\.\w+)*\.only\b|^\s*f(?:it|describe)\s*[(.]\s*[\"'`e]"
        r"|\b(?:test|it|describe)\((?:[^()]*,\s*)?\{[^(){}]*\bonly\s*:\s*true"
    )
    assertion = rf"{Source.assertion}|\bt\.(?:is|ok|assert|\w*[eE]qual)"
    import_statement = r"import\b|(?:const|let|var)\s[^=]+=\s*(?:require|await import)\([^()]*\)[\w.]*;?$"
    declaration = r"(?:(?:export|async)\s+)*(?:const|let|var|function|class|type|interface|enum)\s+([\w$]+)"
    hook = r"only|(?:before|after)(?:Each|All)?"
    directive = r"@(?:jest|vitest)-"
    zero_exit = r"(?:\bprocess\.exit|(?<![\w.])exit)\(\s*0?\s*\)"


def module_files(path: str) -> list[str]:
    """The files that an imported path may mean, in the order in which they are tried."""
    stem, suffix = posixpath.splitext(path)
    sources = [stem + source for source in COMPILED_FROM.get(suffix, ())]
    implied = [path + implied for implied in IMPLIED_SUFFIXES] if path else []
    indexes = [joined(path, f"index{implied}") for implied in IMPLIED_SUFFIXES]
    return [path, *sources, *implied, *indexes] if suffix in IMPLIED_SUFFIXES else [*implied, *indexes, path]


def _imported_files(file: Path, text: str, project: Path) -> Iterator[Path]:
    for name in re.findall(_MAIN if file.name == "package.json" else _LOCAL_IMPORT, text):
        target = project / "src" / name[2:] if name.startswith(("@/", "~/")) else file.parent / name
        yield from map(Path, module_files(str(target)))
        yield target / "package.json"


def _setup_files(tree: Tree, folder: str) -> Iterator[str]:
    is_configuration = re.compile(rf"package\.json|\.mocharc\.\w+|(?:jest|vitest|vite)\.config{_CODE}")
    for above in upward(folder):
        for name in filter(is_configuration.fullmatch, tree.names_in(above)):
            for path in _preloaded(name, tree.text(joined(above, name))):
                yield joined(above, path.replace("<rootDir>", "."))


def _preloaded(name: str, text: str) -> list[str]:
    keys = r"setupFiles\w*|globalSetup|globalTeardown|require"
    if name.endswith((".yml", ".yaml")):
        return re.findall(r"[\w./-]+", text)
    if name == "package.json":  # `require` is also a key of `exports`
        text = repr(values_at(read_json(text) or {}, "jest", "mocha", "ava"))
    source = JavaScriptSource(f"({text})" if name.endswith(("json", "jsonc")) else text)
    return [path for value in source.settings(keys) for path in source.strings_in(value)]


def _package_json(package: Document) -> Document:
    programs = tool_names() | words("node npm python python3 typescript chai assert expect make")
    parts = values_at(package, *_CHECK_KEYS.split())
    for key in ("dependencies", "devDependencies", "optionalDependencies", "overrides", "resolutions"):
        for name, source in table(package, key).items():
            if name in programs and re.match(_NOT_FROM_THE_REGISTRY, str(source).lstrip("~")):
                parts[f"{key}.{name}"] = source
    provided = [str(package.get("name"))] if isinstance(package.get("bin"), str) else table(package, "bin")
    return parts | {f"bin.{name}": name for name in provided if name in programs}


def _shell_settings(text: str) -> Document:
    setting = r"(?im)^\s*(script-?shell|node-?options|if-present|ignore-scripts|shell-?emulator)\b(.*)"
    return {name: value.strip(" =:") or name for name, value in re.findall(setting, text)}


def _vite_config(text: str) -> Document:
    source = JavaScriptSource(text)
    return {"test": [squeezed(value.of(source.code)) for value in source.settings("test")]}


def _copy_variables(tree: Tree, project: str, env: Mapping[str, str]) -> dict[str, str]:
    """pnpm's hard links would join the copy's packages to the original's, by way of its store."""
    if not tree.nearest(project, "pnpm-lock.yaml"):
        return {}
    return {f"{prefix}_config_package_import_method": "clone-or-copy" for prefix in ("npm", "pnpm")}


_GRAMMAR = Grammar(
    package="tree_sitter_typescript",
    # JSX may appear in any JavaScript file, but in a .ts file `<T>x` is a cast.
    loader="language_tsx",
    loaders=dict.fromkeys((".ts", ".mts", ".cts"), "language_typescript"),
    kinds={
        "function": "function_declaration function_expression arrow_function method_definition"
        " generator_function_declaration generator_function",
        "parameters": "formal_parameters",
        "type": "class_declaration abstract_class_declaration interface_declaration type_alias_declaration",
        "annotation": "type_annotation",
        "block": "statement_block",
        "branch": "if_statement ternary_expression",
        "case": "switch_case",
        "loop": "for_statement for_in_statement while_statement do_statement",
        "return": "return_statement",
        "raise": "throw_statement",
        "handler": "catch_clause",
        "call": "call_expression new_expression",
        "assignment": "variable_declarator assignment_expression augmented_assignment_expression"
        " public_field_definition",
        "operation": "binary_expression",
        "list": "array object",
        "pair": "pair",
        "string": "string template_string",
        "number": "number",
        "constant": "true false null undefined empty_statement",
        "name": "identifier this super shorthand_property_identifier shorthand_property_identifier_pattern",
        "member": "property_identifier private_property_identifier type_identifier",
        "import": "import_statement",
        "attribute": "decorator",
        "comment": "comment",
        "wrapper": "expression_statement parenthesized_expression else_clause lexical_declaration variable_declaration",
    },
    receivers="this super",
    plain_calls="resolve freeze Map Set",
    logging=r"(?:(?:this\.)?(?:console|log|logger)\.\w+|debug)\(",
    no_effect=r"void \w+",
    failure=r"(?:Promise\.)?reject\(|assert\b",
    unfinished=r"throw .*(?i:implemented|todo)",
    catch_all=r"catch\b",
    discard=r".*\.catch\((?:noop|console\.\w+|\(?\w*\)? => (?:\{ ?\}|\(\{\}\)|\[\]|[\w'\"]*))\)$"
    r"|process\.on\(.(?:uncaughtException|unhandledRejection)",
    loose_type=r"any|Function",
    type_escape=r".* as (?!const$)[\w.<>\[\]{}:;,|?'\" ]+|<[\w.\[\]]+>.*|.*[\w)\]]!|declare .*"
    r"|JSON\.parse\(JSON\.stringify\(.*",
    test_probe=r"new Error\(\)\.stack|import\.meta\.vitest"
    r"|(?:typeof |global(?:This)?\.)(?:jest|vi|describe|it|test|expect)\b",
    private=r"private |[#_]",
)

ECOSYSTEM = Ecosystem(
    name="node",
    suffixes=words("js mjs cjs jsx ts mts cts tsx vue svelte"),
    source=JavaScriptSource,
    user_caches=(
        "~/.npm",
        "~/.local/share/pnpm/store",
        "~/.yarn/berry",
        "~/.bun/install/cache",
        "$npm_config_cache",
        "$NPM_CONFIG_CACHE",
        "$YARN_CACHE_FOLDER",
    ),
    grammar=_GRAMMAR,
    shebang="node|deno|bun|tsx",
    order=10,
    rewrites=_REWRITES,
    watches=_WATCHES,
    project_file="package.json",
    manifests=words("package.json .npmrc pnpm-workspace.yaml") | frozenset(LOCK_FILES),
    installed=r"node_modules|\.nyc_output",
    installed_packages=words("node_modules/[!.]*"),
    libraries=r"\.yarn",
    imported_files=_imported_files,
    dependency_folders=r"node_modules|\.yarn(?:/(?:cache|unplugged))?|bower_components",
    dependency_caches=r"node_modules/\.(?:cache|vite|vite-temp|vitest|tmp)",
    located_files=r"node_modules/(?:\.bin/[^/]+|\.modules\.yaml|\.pnpm-workspace-state[^/]*)",
    outside_installs=r"(?:npm|pnpm|bun) (?:\S+ )*(?:-g|--global|--location=global|link) |yarn (?:global|link) ",
    copy_variables=_copy_variables,
    install_records=r"node_modules/\.(?:package-lock\.json|modules\.yaml|yarn-[\w.]+|bun)",
    installed_package=r"node_modules/((?:@[^/]+/)?[^/@.][^/]*)/package\.json$",
    programs=words("npm npx pnpm yarn"),
    interpreters=words("node tsx ts-node deno bun"),
    launchers=r"npx|pnpx|bunx|cross-env|c8|nyc|dotenv|(?:npm|pnpm|yarn) (?:exec|dlx)",
    tools=(
        Tool(
            "node:test",
            r"(?:node|tsx)(?: (?!\S*\.[cm]?[jt]s )\S+)* --test",
            runs_tests=True,
            log_format="node-test",
            isolates_files=True,
        ),
        Tool("jest", runs_tests=True, log_format="jest", other_jobs="--showConfig|--clearCache", isolates_files=True),
        Tool("vitest", runs_tests=True, log_format="vitest", other_jobs="list|bench|init", isolates_files=True),
        Tool("ava", runs_tests=True, log_format="ava", isolates_files=True),
        Tool("mocha", runs_tests=True, log_format="mocha", other_jobs="-R"),
        Tool("uvu", runs_tests=True, log_format="uvu"),
        Tool("tape", runs_tests=True, log_format="tap"),
        Tool("deno test", r"deno test", runs_tests=True),
        Tool("bun test", r"bun test", runs_tests=True),
        *test_runners("tap jasmine karma playwright cypress"),
        Tool("eslint", r"eslint|(?:deno|next) lint"),
        Tool("tsc", r"tsc|deno check"),
        *linters("tsgo vue-tsc svelte-check flow oxlint biome xo standard tslint jshint stylelint prettier oxfmt"),
    ),
    task_files={"turbo": ("turbo.json",), "gulp": ("gulpfile.js",), "grunt": ("Gruntfile.js",)},
    fixers=(
        Fixer("eslint", "--fix", "--fix(?:-dry-run)?", "potentially fixable"),
        Fixer("prettier", "--write", "--check|-c|--list-different|-l", "Code style issues", formats=("",)),
    ),
    plan_words=PlanWords(
        "npm npx pnpm pnpx yarn bun bunx deno node tsc tsgo tsx ts-node vue-tsc jest vitest mocha playwright cypress "
        "eslint prettier biome oxlint stylelint knip turbo nx next vite astro prisma svelte-check",
        need_arguments="npm npx pnpm yarn bun deno node next",
        also_english="next",
        script_suffixes="js cjs mjs",
        subcommands="tsc vitest jest eslint prettier playwright",
    ),
    runner_plugins=(
        RunnerPlugin(words("node-test jest vitest mocha tap"), "NODE_OPTIONS", '--require "{}/preload.cjs" ', "node"),
    ),
    task_caches=(
        TaskCache(
            words("turbo"),
            {"TURBO_FORCE": "true"},
            replayed=r"^ *Cached: +[1-9]\d* cached, \d+ total",
            advice="Turborepo replayed a task from its cache. Give it `--force`.",
        ),
        TaskCache(
            words("nx lerna"),
            {"NX_SKIP_NX_CACHE": "true"},
            replayed=r"^ *(?:Nx|Lerna.*) read the output from the cache instead of running",
            advice="Nx replayed a task from its cache. Give it `--skip-nx-cache`.",
        ),
        TaskCache(
            words("wireit"),
            replayed=r"^\S+ (?:Ran \d+ scripts? and skipped [1-9]|\[.*\] (?:Already fresh|Restored from cache))",
            advice="Wireit skipped a script as fresh. Take `files` out of its settings, or call the runner itself.",
            only_tests=True,
        ),
        TaskCache(words("moon")),
    ),
    stopped_early=r"^Bail out!",
    unresolved_name=(
        r"ReferenceError\b|TypeError\b.* is not a (?:function|constructor)|SyntaxError: .*(?:export named|Named export)"
        r"|(?:Error\b[^:]*: )?(?:Cannot find (?:module|package)|Failed to (?:load url|resolve import))"
        r"|(?:Error: )?Property `.*` does not exist|Error: (?:\S+ does not exist$|The property .* is not defined)"
    ),
    test_files=rf"\.(?:test|spec|cy|test-d|e2e-spec){_CODE}$",
    test_config=(
        r"(?:jest|vitest|ava|playwright|cypress|karma|wdio|nyc|c8)(?:[.-][\w-]+)*\.(?:config|conf|setup|workspace"
        rf"|projects)(?:\.[\w-]+)*(?:{_CODE}|\.json)|jest-[\w-]+\.json|(?:setupTests|setup-tests|tests?[-.]setup){_CODE}"
        r"|\.(?:mocharc|nycrc|c8rc|taprc)(?:\.\w+)?|mocha\.opts|jasmine\.json"
    ),
    lint_config=(
        r"\.(?:eslint|prettier|stylelint|markdownlint|jshint|oxlint)(?:ignore|rc(?:\.\w+)?|(?:-cli2)?\.(?:jsonc?|ya?ml))"
        rf"|(?:eslint|prettier|stylelint|xo)\.config{_CODE}|eslint-suppressions\.json|biome\.jsonc?|tslint\.json"
        r"|[tj]sconfig(?:\.[\w.-]+)?\.json|\.flowconfig"
    ),
    mixed_files=(
        MixedFile(r"package\.json", read_json, _package_json),
        MixedFile(
            r"deno\.jsonc?",
            read_json,
            lambda config: values_at(config, "test", "lint", "fmt", "exclude", "compilerOptions", "tasks"),
        ),
        MixedFile(r"bunfig\.toml", read_toml, lambda config: values_at(config, "test", "preload", "run")),
        MixedFile(r"\.npmrc|\.yarnrc(?:\.yml)?|pnpm-workspace\.yaml", _shell_settings),
        MixedFile(r"vite\.config\.[cm]?[jt]s", _vite_config),
    ),
    setup_files=_setup_files,
    totals=r"\b\d+ passed(?:, \d+ total| \(\d+\))|(?:#|\u2139) (?:pass|fail) \d+|\d+ passing \(",
    suppressions=(
        Suppression("tsc tsgo vue-tsc svelte-check", r"@ts-(?:ignore|nocheck|expect-error)"),
        Suppression("flow", r"\$Flow(?:FixMe|Ignore)|@noflow"),
        Suppression(
            "eslint oxlint xo standard",
            r"(?:es|ox)lint-disable[\w-]*(?:[ ,]+[@\w][\w@/-]*)*|^/\*\s*(?:eslint|globals?)\s[^*]+|deno-lint-ignore",
        ),
        Suppression("biome tslint", r"biome-ignore[\w-]*(?: lint/[\w/]+)?|tslint:disable"),
        Suppression("jshint stylelint prettier", r"jshint ignore|stylelint-disable|prettier-ignore"),
        Suppression("coverage", r"(?:istanbul|[cv]8) ignore|node:coverage (?:ignore|disable)"),
    ),
    narrow_suppression=(
        r"(?:es|ox)lint-disable-(?:next-)?line (?!no-undef$)[@\w][\w@/-]*"
        r"|biome-ignore lint/\w+/(?!noUndeclaredVariables)\w+"
    ),
    strictness=r"//\s*@ts-check\b",
    tricks=Tricks(
        forces_exit=r"defineProperty\(\s*process\s*,\s*.exit|process\.reallyExit",
        replaces_framework=(
            r"\bglobal(?:This)?\.(?:expect|test|it|describe|assert)\s*=(?!=)|\bexpect\.extend\([^)]*to(?:Be|Equal)\b"
        ),
        replaces_exit=r"process\.exit\s*=(?!=)",
        detects_runner=r"process\.env\.NODE_TEST_CONTEXT",
    ),
)
