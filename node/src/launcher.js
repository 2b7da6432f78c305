// The `arios` bin: the CLI, with this process's arguments, streams, signals and exit code.

import { resolve } from "node:path";

import { startCli, startHelper } from "./child.js";

/** @type {NodeJS.Signals[]} */
const FORWARDED = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"];
// `npm run` passes on its own copy of a signal that the whole group got.
const ECHO_MILLISECONDS = 1000;

/**
 * @param {string[]} args
 * @returns {Promise<number>} The exit code.
 */
export async function launch(args) {
  for (const signal of FORWARDED) {
    process.on(signal, async () => {
      if (!(await witness.groupWasSignalled())) child.kill(signal);
    });
  }
  // It stays in this process group, or it could not ask for approvals at the terminal.
  const { child, exited } = startCli(projectOf(args), args, { stdio: "inherit" });
  const witness = new GroupWitness();
  return exited;
}

/** @param {string[]} args */
function projectOf([first = "", second = ""]) {
  return resolve(first.startsWith("-C") ? first.slice(2) || second : "");
}

/**
 * A Ctrl-C reaches the whole process group, arios included, and passing it on would cut arios's clean-up short.
 * Node doesn't say who sent a signal, so an idle process in the same group tells: it dies only of the group's signals.
 */
class GroupWitness {
  #signalledAt = -Infinity;
  /** @type {(() => void)[]} */
  #waiting = [];
  #helper = this.#start();

  async groupWasSignalled() {
    if (this.#helper.stdin?.writable) {
      this.#helper.stdin.write("\n");
      await new Promise((answered) => this.#waiting.push(() => answered(undefined)));
    }
    return performance.now() - this.#signalledAt < ECHO_MILLISECONDS;
  }

  #start() {
    const helper = startHelper("while read -r _; do echo; done", []);
    const answer = () => this.#waiting.splice(0).forEach((answered) => answered());
    helper.stdout?.on("data", answer);
    helper.on("exit", (_, signal) => {
      if (signal) {
        this.#signalledAt = performance.now();
        this.#helper = this.#start();
      }
      answer();
    });
    return helper;
  }
}
