import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";

import { AriosError, attemptRecovery, executePlan, generateDiagnostic, verifyCheckpoint } from "arios";

import { BIN, folder, project, read, write } from "./support.js";

const RED = { passed: false };

test("a config as in .planning/config.json is verified, repaired, and leaves nothing behind", async () => {
  const cwd = project();
  const blanks = { buildCommand: "", startCommand: "", startReadyPattern: "ready on", startTimeout: 30000 };
  const failure = await verifyCheckpoint(cwd, { ...blanks, testCommand: "test -f 'it is $fixed'" });
  assert.deepEqual([failure.name, failure.passed, failure.appRuns, failure.testsPass], ["default", false, true, false]);

  const recovery = await attemptRecovery(cwd, failure, { maxAttempts: 1, agentCommand: "touch 'it is $fixed'" });
  assert.equal(recovery.fixed, true);
  assert.equal(generateDiagnostic(recovery.attempts), recovery.finalDiagnostic);
  assert.match(read(cwd, ".arios/report", recovery.patchPath), /it is \$fixed/);
  assert.doesNotMatch(JSON.stringify([failure, recovery]) + read(cwd, ".arios/report/report.json"), /arios-node-/);
  assert.deepEqual(readdirSync(cwd).sort(), [".arios", ".git", "it is $fixed"]);
});

test("a dry run finds the fix and leaves the tree as it was", async () => {
  const cwd = project({ "checkpoints/web.toml": 'test_command = "test -f fixed"' });
  for (const checkpointConfig of ["web", { testCommand: "test -f fixed" }]) {
    const recovery = await attemptRecovery(cwd, RED, { checkpointConfig, dryRun: true, agentCommand: "touch fixed" });
    assert.equal(recovery.fixed, true);
    assert.match(read(cwd, ".arios/report", recovery.patchPath), /b\/fixed/);
    assert.equal(readdirSync(cwd).includes("fixed"), false);
  }
});

test("a bare test timeout is milliseconds, and a pattern may be a RegExp", async () => {
  const start = { startCommand: "echo UP; sleep 600", startReadyPattern: /^up/i };
  const result = await verifyCheckpoint(project(), {
    name: "web",
    ...start,
    testCommand: "sleep 90",
    testTimeout: 100,
  });
  assert.deepEqual([result.name, result.appRuns, result.failures[0].category], ["web", true, "timeout"]);
});

test("a RegExp in a check keeps its meaning and its flags, and is refused as plain text", async () => {
  const cwd = project({ text: "GET /api/v1\nÉté" });
  const patterns = [/\/api\/v\d/, /api/g, /v1.été/isu, /\p{Lu}t/u, /^api/, /get/];
  const { checks } = await verifyCheckpoint(cwd, {
    checks: patterns.map((matches, number) => ({ name: `c${number}`, file: "text", matches })),
  });
  assert.deepEqual(
    checks.map(({ status }) => status === "passed"),
    patterns.map((pattern) => pattern.test(read(cwd, "text"))),
  );
  const refused = verifyCheckpoint(cwd, { checks: [{ file: "text", contains: ["GET", /api/] }] });
  await assert.rejects(refused, { exitCode: 2, message: /as `matches`/ });
});

test("a checkpoint may be absent or named, and one that passes as it is counts as fixed", async () => {
  const cwd = project({
    ".planning/config.json": JSON.stringify({ checkpoint: { lintCommand: "true", testCommand: "false" } }),
    "checkpoints/-web.toml": 'test_command = "true"',
  });
  const linted = await verifyCheckpoint(pathToFileURL(cwd), undefined, { only: "lint" });
  assert.deepEqual([linted.name, linted.passed], ["default", true]);
  const recovery = await attemptRecovery(cwd, RED, { checkpointConfig: "-web" });
  assert.deepEqual([recovery.fixed, recovery.attempts], [true, []]);
  assert.match(recovery.finalDiagnostic, /passes as it is/);
});

test("a flake is fixed with no attempt, unless flakes fail", async () => {
  const recover = (options) => {
    const checkpointConfig = { testCommand: "test -f ../seen || { touch ../seen; false; }" };
    return attemptRecovery(project(), RED, { checkpointConfig, agentCommand: "false", ...options });
  };
  const [lenient, strict] = await Promise.all([recover(), recover({ failOnFlaky: true })]);
  assert.deepEqual([lenient.fixed, lenient.attempts, strict.fixed], [true, [], false]);
  assert.match(lenient.finalDiagnostic, /flaky/);
});

test("a failed recovery resolves and is undone, and the command can resume it", async () => {
  const cwd = project();
  const options = { checkpointConfig: { testCommand: "test -f fixed" }, maxAttempts: 2, agentCommand: "touch wrong" };
  const recovery = await attemptRecovery(cwd, RED, options);
  assert.deepEqual([recovery.fixed, ...recovery.attempts.map(({ result }) => result)], [false, "failed", "failed"]);
  assert.deepEqual(readdirSync(cwd).sort(), [".arios", ".git"]);

  const resumed = execFileSync(BIN, ["resume", "--json", "--agent-command", "touch fixed"], { cwd, stdio: "pipe" });
  assert.equal(JSON.parse(resumed).status, "recovered");
});

test("a blocked recovery resolves, and says why", async () => {
  const options = { checkpointConfig: { testCommand: "false" }, agentCommand: "no-such-agent" };
  const recovery = await attemptRecovery(project(), RED, options);
  assert.equal(recovery.fixed, false);
  assert.match(recovery.finalDiagnostic, /no-such-agent[^]*arios resume/);
});

test("a plan object gets its task and variables as they are", async () => {
  const cwd = project();
  const [task, odd] = ["--help $(touch x) 'é'\n\"", "-a=b `c`"];
  const steps = [{ run: 'printf "%s|" "$ARIOS_TASK" "$ARIOS_VAR_ODD" "$ARIOS_VAR_N" > ../got' }, { approve: "Go on?" }];
  let progress = "";
  const flags = { keepChanges: true, allowTestEdits: true, failOnFlaky: true, requireVerified: true, commit: true };
  const limits = { agent: ["builtin"], maxAttempts: 0, maxTime: "1h", maxCost: 2, noInput: true, deferApprovals: true };
  const onProgress = (text) => (progress += text);
  const options = { task, vars: { odd, n: 0 }, reportDir: "../out", onProgress, ...flags, ...limits };

  const report = await executePlan(cwd, { steps }, options);
  assert.deepEqual([report.name, report.status, report.reason, report.exitCode], ["plan", "blocked", "approval", 3]);
  assert.equal(read(cwd, "../got"), `${task}|${odd}|0|`);
  assert.equal(JSON.parse(read(cwd, "../out/report.json")).runId, report.runId);
  assert.match(progress, /step-1/);
  assert.deepEqual(readdirSync(cwd), [".git"]);
});

test("a red plan file resolves, and its steps can use the bin", async () => {
  const cwd = folder();
  write(join(cwd, "-plan.json"), JSON.stringify({ steps: [{ run: `"${BIN}" --version` }, { run: "exit 7" }] }));
  const { name, reason, steps } = await executePlan(cwd, "-plan.json");
  assert.deepEqual([name, reason, steps[1].tries[0].exitCode], ["-plan", "step_failed", 7]);
  assert.match(steps[0].output, /^arios \d/);
});

test("what the CLI refuses rejects with its messages, exit code and report", async () => {
  const error = await verifyCheckpoint(project(), { testComand: "true" }).catch((error) => error);
  assert.ok(error instanceof AriosError);
  assert.match(error.message, /^config: testComand: .*did you mean `testCommand`/);
  assert.deepEqual([error.exitCode, error.report.status, error.report.errors], [2, "invalid", error.errors]);
});

test("a recovery with nothing to check is refused, not fixed", async () => {
  const recovery = attemptRecovery(project(), RED, { checkpointConfig: { startCommand: "", testCommand: "" } });
  await assert.rejects(recovery, { exitCode: 2, message: /^checkpointConfig: .*nothing to check/ });
});
