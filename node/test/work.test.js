import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";

import { workBacklog } from "arios";

import { project } from "./support.js";

test("a backlog is a file or a list of tasks, and its tasks land on a branch", async () => {
  const cwd = project({ "TODO.md": "- [ ] Add search\n", "checkpoints/default.toml": 'checks = [{ run = "true" }]' });
  execFileSync("git", ["commit", "-q", "--allow-empty", "-m", "start"], { cwd });

  const listed = await workBacklog(cwd, "TODO.md", { dryRun: true });
  assert.equal(listed.tasks[0].title, "Add search");

  const report = await workBacklog(cwd, ["--help"], { agentCommand: "touch help", branch: "night", jobs: 2 });
  const [{ title, status, files }] = report.tasks;
  assert.deepEqual([report.branch, title, status, files], ["night", "--help", "done", ["help"]]);
});

test("the options for workers reach the command", async () => {
  const cwd = project({ "checkpoints/default.toml": 'checks = [{ run = "true" }]' });
  execFileSync("git", ["commit", "-q", "--allow-empty", "-m", "start"], { cwd });
  const refusal = (options) =>
    workBacklog(cwd, ["Add search"], { agentCommand: "true", ...options }).catch((error) => error.message);

  assert.match(await refusal({ queue: "night" }), /--queue is only for workers/);
  // The remote is looked up before any server is asked.
  assert.match(await refusal({ temporal: "server.invalid:1", remote: "hub" }), /no remote named 'hub'/);
});
