// Starts the CLI so that it can't outlive this process unnoticed.

/** @import { ChildProcess, StdioOptions } from "node:child_process" */

import { spawn } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";

import { AriosError, invalidInput, messageOf } from "./errors.js";
import { EXIT_NOT_FOUND, locateCli } from "./locate.js";

// No handler runs when Node is killed outright, but its pipes close. A line on the pipe calls the watchdog off.
const WATCHDOG = 'read -r _ || { kill -s TERM "$1"; [ -z "$2" ] || rm -rf -- "$2"; }';

/**
 * @param {string} project Where the search for the CLI begins.
 * @param {string[]} args
 * @param {{ stdio: StdioOptions, cwd?: string, detached?: boolean }} options
 * @param {string} [scratch] A folder to remove if this process dies first.
 * @returns {{ child: ChildProcess, exited: Promise<number>, stop: () => void }}
 */
export function startCli(project, args, options, scratch = "") {
  const { path, env } = locateCli(project);
  let child;
  try {
    child = spawn(path, args, { ...options, env });
  } catch (error) {
    throw startFailure(path, error);
  }
  const dismissWatchdog = child.pid === undefined ? () => {} : startWatchdog(child.pid, scratch);
  const exited = once(child, "exit")
    .then(
      ([code, signal]) => code ?? signalExitCode(signal),
      (error) => Promise.reject(startFailure(path, error)),
    )
    .finally(dismissWatchdog);
  const stop = () => {
    // Only once, since a second signal would cut the run's clean-up short.
    if (!child.killed) child.kill("SIGTERM");
    dismissWatchdog();
  };
  return { child, exited, stop };
}

/** @param {NodeJS.Signals} signal */
export function signalExitCode(signal) {
  return 128 + constants.signals[signal];
}

/**
 * A shell script that reads lines from this process, and is no reason for it to fail or to print.
 * @param {string} script
 * @param {string[]} args
 * @param {{ detached?: boolean }} [options]
 */
export function startHelper(script, args, options) {
  const helper = spawn("/bin/sh", ["-c", script, "arios", ...args], { ...options, stdio: ["pipe", "pipe", "ignore"] });
  helper.on("error", () => {});
  helper.stdin?.on("error", () => {});
  return helper;
}

/**
 * @param {number} pid
 * @param {string} scratch
 */
function startWatchdog(pid, scratch) {
  const { stdin } = startHelper(WATCHDOG, [String(pid), scratch], { detached: true });
  return () => void (stdin?.writable && stdin.end("\n"));
}

/**
 * @param {string} path
 * @param {unknown} error
 */
function startFailure(path, error) {
  const { code } = /** @type {NodeJS.ErrnoException} */ (error);
  if (code === "E2BIG") {
    return invalidInput("The task or a variable is too long for a command line. Save it to a file, and pass its path.");
  }
  const why = code === "ENOENT" ? "its interpreter is missing; install arios again" : messageOf(error);
  return new AriosError([`${path} could not be started: ${why}.`], { exitCode: EXIT_NOT_FOUND, cause: error });
}
