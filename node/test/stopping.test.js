import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { describe, test } from "node:test";

import { executePlan } from "arios";

import { API, BIN, folder, node, project, read, until } from "./support.js";

// A second signal would cut the `always` step short.
const PLAN = {
  steps: [{ run: "echo $$ > ../started; exec sleep 600" }, { run: "sleep 0.7; echo yes > ../cleaned", always: true }],
};

async function assertStopsCleanly(cwd, stop, exitCode) {
  await until(() => read(cwd, "../started"));
  stop();
  await until(() => read(cwd, ".arios/report/report.json"));
  const report = JSON.parse(read(cwd, ".arios/report/report.json"));
  assert.deepEqual([report.status, report.exitCode, read(cwd, "../cleaned")], ["interrupted", exitCode, "yes\n"]);
  assert.throws(() => process.kill(Number(read(cwd, "../started")), 0), { code: "ESRCH" });
}

describe("arios is told to stop, once,", { concurrency: 2 }, () => {
  test("by an abort", async () => {
    const [cwd, controller] = [project(), new AbortController()];
    const outcome = executePlan(cwd, PLAN, { signal: controller.signal }).catch((error) => error);
    await assertStopsCleanly(cwd, () => controller.abort("enough"), 143);
    const { name, cause, exitCode, report } = await outcome;
    assert.deepEqual([name, cause, exitCode, report.status], ["AbortError", "enough", 143, "interrupted"]);
  });

  test("when the caller's whole group is killed", async () => {
    const [cwd, TMPDIR] = [project(), folder()];
    const program = `import(${API}).then((arios) => arios.executePlan(".", ${JSON.stringify(PLAN)}))`;
    const { child } = node(["-e", program], { cwd, detached: true, env: { TMPDIR } });
    await assertStopsCleanly(cwd, () => process.kill(-child.pid, "SIGKILL"), 143);
    await until(() => !readdirSync(TMPDIR).length);
  });

  const cases = [
    ["by a SIGINT to the bin alone", (pid) => process.kill(pid, "SIGINT"), 130, 130],
    ["by a SIGTERM to the bin's group", (pid) => process.kill(-pid, "SIGTERM"), 143, 143],
    ["when the bin is killed", (pid) => process.kill(pid, "SIGKILL"), 143, null],
  ];
  for (const [title, signal, reported, exitCode] of cases) {
    test(title, async () => {
      const cwd = project({ "plan.json": JSON.stringify(PLAN) });
      const { child, ended } = node([BIN, "execute", "plan.json"], { cwd, detached: true });
      await assertStopsCleanly(cwd, () => signal(child.pid), reported);
      assert.equal((await ended).code, exitCode);
    });
  }
});
