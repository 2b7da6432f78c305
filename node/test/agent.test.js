import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";

import { API, BIN, folder, node, PACKAGE, project, read } from "./support.js";

function agent(handler, { request = { protocol: 1, kind: "debug", prompt: "why?" }, env, ...options } = {}) {
  const cwd = folder({
    "agent.mjs": `import { defineAgent } from ${API}; defineAgent(${handler});`,
    "request.json": JSON.stringify(request),
  });
  return node(["agent.mjs"], { cwd, env: { ARIOS_REQUEST: "request.json", ...env }, input: "", ...options }).ended;
}

test("the reply comes last and whole, whatever the handler leaves running", async () => {
  const handler = async ({ prompt }) => {
    process.stdout.write("thinking");
    setInterval(() => console.log('{"giveUp": "late"}'), 0);
    return { diagnosis: prompt.repeat(500_000) };
  };
  const { code, stdout } = await agent(handler, { input: "x".repeat(2e6) });
  assert.equal(code, 0);
  assert.ok(stdout === `thinking\n{"diagnosis":"${"why?".repeat(500_000)}"}\n`);
});

test("text is a diagnosis or a step's output, and an open stdin holds nothing up", async () => {
  const ended = await Promise.all([
    agent(() => "a typo", { input: undefined }),
    agent(() => "VERIFIED", { request: { protocol: 1, kind: "step" } }),
    agent(() => {}),
  ]);
  const printed = ended.map(({ code, stdout }) => `${code} ${stdout.trim()}`);
  assert.deepEqual(printed, ['0 {"diagnosis":"a typo"}', "0 VERIFIED", "0 "]);
});

test("whatever goes wrong exits non-zero, with no reply", async () => {
  const cases = [
    [agent(() => Promise.reject(new Error("boom"))), /Error: boom\n +at /],
    [agent(() => new Promise(() => {})), /^$/],
    [agent(() => ({ step: [] })), /no key `step`/],
    [agent(() => [{ run: "make" }]), /must return a reply object/],
    [agent(() => ({}), { env: { ARIOS_REQUEST: "" } }), /ARIOS_REQUEST is not set/],
    [agent(() => ({}), { env: { ARIOS_REQUEST: "gone" } }), /gone can't be read/],
    [agent(() => ({}), { request: { protocol: 2 } }), /not of protocol 1/],
  ];
  for (const [ended, message] of cases) {
    const { code, stdout, stderr } = await ended;
    assert.deepEqual([code, stdout], [1, ""]);
    assert.match(stderr, message);
  }
});

test("the example agent repairs a project through `arios recover`", async () => {
  const cwd = project({
    "data/menu.json": '{"dishes": ["soup,]", "pie",],}',
    "load.cjs": 'require("./data/menu.json");',
    "checkpoints/default.toml": 'build_command = "node load.cjs"',
  });
  const command = `node "${join(PACKAGE, "examples/debug-agent.js")}"`;
  const { stdout } = await node([BIN, "recover", "--json", "--agent-command", command], { cwd }).ended;
  const { status, checkpoints } = JSON.parse(stdout);
  assert.equal(status, "recovered");
  assert.equal(checkpoints[0].recovery.attempts[0].diagnosis, "Trailing comma in data/menu.json.");
  assert.equal(read(cwd, "data/menu.json"), '{"dishes": ["soup,]", "pie"]}');
});
