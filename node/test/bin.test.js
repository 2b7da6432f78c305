import assert from "node:assert/strict";
import { cpSync, mkdirSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";

import { BIN, folder, node, PACKAGE, read, script, until, write } from "./support.js";

function bin(args, { env, ...options }) {
  return node([BIN, ...args], { cwd: folder(), input: "", env: { ARIOS_BIN: "", PATH: "", ...env }, ...options }).ended;
}

function cliIn(place, body) {
  return dirname(write(join(place, "arios"), script(body)));
}

/** Folders whose `arios` leads back to this package. */
function waysBack() {
  const [linked, copied, second] = [folder(), folder(), folder()];
  symlinkSync(BIN, join(linked, "arios"));
  write(join(copied, "arios"), read(BIN));
  cpSync(PACKAGE, join(second, "lib/arios"), { recursive: true });
  mkdirSync(join(second, "bin"));
  symlinkSync("../lib/arios/bin/arios.js", join(second, "bin/arios"));
  const shim = cliIn(folder(), `exec "${process.execPath}" "${PACKAGE}/bin/arios.js" "$@"`);
  const opaqueShim = cliIn(folder(), `exec "${process.execPath}" "${linked}/arios" "$@"`);
  return [dirname(BIN), linked, copied, join(second, "bin"), shim, opaqueShim];
}

test("arguments, streams and the exit code pass through", async () => {
  const PATH = cliIn(folder(), `read -r line; printf '%s|' "$@" "$line"; echo oops >&2; exit 3`);
  const ended = await bin(["a b", "", "--x=$y"], { env: { PATH }, input: "typed\n" });
  assert.deepEqual(ended, { code: 3, stdout: "a b||--x=$y|typed|", stderr: "oops\n" });
});

test("ARIOS_BIN comes first, then the nearest .venv above the project, then PATH", async () => {
  const top = folder({ "web/app/x": "" });
  cliIn(join(top, ".venv/bin"), "echo far");
  cliIn(join(top, "web/.venv/bin"), "echo near");
  const [PATH, cwd] = [cliIn(folder(), "echo path"), join(top, "web/app")];
  const found = await Promise.all([
    bin([], { cwd, env: { PATH, ARIOS_BIN: "../../.venv/bin/arios" } }),
    bin([], { cwd, env: { PATH, ARIOS_BIN: "arios" } }),
    bin([], { cwd, env: { PATH } }),
    bin(["-C", cwd], { env: { PATH } }),
  ]);
  assert.equal(found.map(({ stdout }) => stdout).join(""), "far\npath\nnear\nnear\n");
});

test("no way back to the bin is taken for the CLI", async () => {
  const PATH = [...waysBack(), folder({ arios: "not executable" }), cliIn(folder(), "echo real")].join(":");
  assert.deepEqual(await bin([], { env: { PATH } }), { code: 0, stdout: "real\n", stderr: "" });
});

test("a missing CLI is explained", async () => {
  const cases = [
    [{ PATH: waysBack().join(":") }, /^arios: The arios Python CLI.*nor on PATH.*pipx install.*ARIOS_BIN.*\n$/],
    [{ ARIOS_BIN: BIN }, /ARIOS_BIN .* leads to the npm package's own bin/],
    [{ ARIOS_BIN: "./gone", PATH: cliIn(folder(), "true") }, /ARIOS_BIN \(\.\/gone\) is not an executable file/],
    [{ PATH: folder({ arios: "#!/gone/python\n" }) }, /its interpreter is missing/],
  ];
  for (const [env, message] of cases) {
    const { code, stderr } = await bin([], { env });
    assert.match(stderr, message);
    assert.equal(code, 127);
  }
});

test("each signal to the bin alone is passed on, and death by one is 128 + N", async () => {
  const cli = `trap 'echo INT >> got' INT; echo ready > got; while :; do sleep 0.05; done`;
  const cwd = folder({ cli: script(cli) });
  const { child, ended } = node([BIN], { cwd, env: { ARIOS_BIN: "./cli" } });
  for (const [before, signal] of [
    ["ready\n", "SIGINT"],
    ["ready\nINT\n", "SIGINT"],
    ["ready\nINT\nINT\n", "SIGHUP"],
  ]) {
    await until(() => read(cwd, "got") === before);
    child.kill(signal);
  }
  assert.equal((await ended).code, 129);
});
