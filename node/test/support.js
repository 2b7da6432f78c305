// These tests run in a folder that has installed the packed package, with ARIOS_BIN set: see tests/node/.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { fileURLToPath } from "node:url";

export const CONSUMER = fileURLToPath(new URL("..", import.meta.url));
export const PACKAGE = join(CONSUMER, "node_modules/arios");
export const BIN = join(CONSUMER, "node_modules/.bin/arios");
export const API = JSON.stringify(import.meta.resolve("arios"));

export function folder(files = {}) {
  const path = join(realpathSync(mkdtempSync(join(tmpdir(), "test-"))), "my project");
  mkdirSync(path);
  for (const [name, content] of Object.entries(files)) write(join(path, name), content);
  return path;
}

export function project(files) {
  const path = folder(files);
  execFileSync("git", ["init", "-q"], { cwd: path });
  return path;
}

export function write(path, content) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content, { mode: content.startsWith("#!") ? 0o755 : 0o644 });
  return path;
}

export function read(...parts) {
  return existsSync(join(...parts)) ? readFileSync(join(...parts), "utf8") : "";
}

export function script(body) {
  return `#!/bin/sh\n${body}\n`;
}

/** Calls `work` with a shell script in the CLI's place. */
export async function withCli(body, work) {
  const real = process.env.ARIOS_BIN;
  process.env.ARIOS_BIN = write(join(folder(), "cli"), script(body));
  try {
    return await work();
  } finally {
    process.env.ARIOS_BIN = real;
  }
}

/** Starts Node; `ended` gives its exit code and output. */
export function node(args, { env, input, ...options } = {}) {
  const child = spawn(process.execPath, args, { env: { ...process.env, ...env }, ...options });
  const output = { stdout: "", stderr: "" };
  for (const name in output) child[name].setEncoding("utf8").on("data", (text) => (output[name] += text));
  if (input !== undefined) child.stdin.end(input);
  return { child, ended: once(child, "close").then(([code]) => ({ code, ...output })) };
}

export async function until(condition) {
  const deadline = Date.now() + 60_000;
  while (!condition()) {
    if (Date.now() > deadline) throw new Error(`never held: ${condition}`);
    await setTimeout(20);
  }
}
