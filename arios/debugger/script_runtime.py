"""The names that JavaScript and Node provide, as the Node on the checks' PATH lists them."""

import json
from dataclasses import dataclass

from arios.debugger.case import Case
from arios.process.command import Command, command_environment

_SURVEY = """
const own = (value) => (Object(value) === value ? Object.getOwnPropertyNames(value) : []);
const members = new Set();
const survey = (owner, depth) => {
  for (const name of own(owner)) {
    members.add(name);
    if (depth) try { survey(owner[name], name === "prototype" ? 0 : depth - 1); } catch {}
  }
};
const modules = Object.fromEntries(require("module").builtinModules.map((name) => [name, []]));
// Under -e, Node's modules are globals too.
const globals = own(globalThis).filter((name) => !Object.hasOwn(modules, name) || /^(process|console)$/.test(name));
const wanted = process.argv.slice(1).filter((name) => name in modules);
for (const name of globals) if (!/^global/.test(name)) try { survey(globalThis[name], 2); } catch {}
survey(Object.getPrototypeOf(Uint8Array.prototype), 0);
for (const name of wanted) try { modules[name] = own(require(name)); survey(require(name), 2); } catch {}
console.log(JSON.stringify({ globals, members: [...members], modules }));
"""
_MODULE_SCOPE = "require module exports arguments undefined __dirname __filename"
_TYPES = "Record Partial Required Readonly ReadonlyArray Pick Omit Exclude Extract Parameters ReturnType Awaited"
_MORE_MEMBERS = "exports main meta index input groups value done next cause code stack writable enumerable configurable"


@dataclass(frozen=True)
class Runtime:
    globals: set[str]
    members: set[str]
    modules: dict[str, list[str]]
    """Node's own, with the exports of those that were asked for."""


def survey_runtime(case: Case, specifiers: set[str]) -> Runtime | None:
    """Ask Node for its names, without loading the project's code. Return None if there is no Node."""
    wanted = sorted(name.removeprefix("node:") for name in specifiers if name[:1].isalpha())
    variables = case.env_file_variables | case.config.env | {"NODE_OPTIONS": ""}
    env = command_environment(case.project, case.root, variables)
    argv = ["node", "--no-warnings", "-e", _SURVEY, *wanted[:200]]
    outcome = case.supervisor.run(Command(argv, case.project, env, 30, capture=None, split_stderr=True))
    if not outcome.ok:
        return None
    found = json.loads(outcome.output)
    names = {*found["globals"], *_MODULE_SCOPE.split(), *_TYPES.split()}
    return Runtime(names, {*found["members"], *_MORE_MEMBERS.split()}, found["modules"])
