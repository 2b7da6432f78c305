// The agent's side of the protocol.

/** @import * as api from "../types/index.js" */

import { readFile } from "node:fs/promises";
import { finished } from "node:stream/promises";
import { inspect } from "node:util";

import { AriosError, invalidInput, messageOf } from "./errors.js";
import { asJson, isObject } from "./input.js";

const PROTOCOL = 1;
const STDIN_IDLE_MILLISECONDS = 1000;
const REPLY_KEYS = ["diagnosis", "steps", "giveUp", "give_up", "costUsd", "cost_usd"];

/** @type {typeof api.defineAgent} */
export async function defineAgent(handler) {
  let exitCode = 0;
  try {
    if (typeof handler !== "function") throw invalidInput("defineAgent needs a function from a request to a reply.");
    const request = await readRequest();
    await drainStdin();
    process.exitCode = 1; // stands if the handler never settles
    process.stdout.write(printed(await handler(request), request.kind));
  } catch (error) {
    process.stderr.write(`${error instanceof AriosError ? error.message : inspect(error)}\n`);
    exitCode = 1;
  }
  // Whatever the handler left running must neither print after the reply nor keep arios waiting.
  await Promise.all([process.stdout, process.stderr].map(seal));
  process.exit(exitCode);
}

/** @returns {Promise<api.AgentRequest>} */
async function readRequest() {
  const path = process.env.ARIOS_REQUEST;
  if (!path) {
    throw invalidInput(
      'ARIOS_REQUEST is not set. Let arios start this agent: arios recover --agent-command "node FILE"',
    );
  }
  let request;
  try {
    request = JSON.parse(await readFile(path, "utf8"));
  } catch (error) {
    throw invalidInput(`ARIOS_REQUEST must name a JSON file, but ${path} can't be read: ${messageOf(error)}`);
  }
  if (request?.protocol === PROTOCOL) return request;
  throw invalidInput(`The request is not of protocol ${PROTOCOL}. Install this package and the CLI from one checkout.`);
}

/** The request holds the prompt too, but its writer must not meet a closed pipe. Nor may an open one hold us up. */
async function drainStdin() {
  const { stdin } = process;
  if (stdin.isTTY) return;
  const idle = setTimeout(() => stdin.destroy(), STDIN_IDLE_MILLISECONDS);
  await finished(
    stdin.on("data", () => idle.refresh()),
    { writable: false },
  ).catch(() => {});
  clearTimeout(idle);
}

/**
 * @param {unknown} reply
 * @param {api.AgentRequest["kind"]} kind
 * @returns {string}
 */
function printed(reply, kind) {
  if (reply === undefined || reply === null) return "";
  if (typeof reply === "string") {
    // As a reply of its own, a diagnosis can't lose to JSON that the handler logged earlier.
    return kind === "debug" ? printed({ diagnosis: reply }, kind) : `\n${reply}\n`;
  }
  if (!isObject(reply)) throw invalidInput("The handler must return a reply object, a string or nothing.");
  const unknown = kind === "debug" && Object.keys(reply).find((key) => !REPLY_KEYS.includes(key));
  if (unknown) throw invalidInput(`A reply has no key \`${unknown}\`. Use diagnosis, steps, giveUp or costUsd.`);
  return `\n${asJson(reply, "reply")}\n`;
}

/**
 * Resolves once all that was written has left the process, and drops whatever is written later.
 * @param {NodeJS.WriteStream} stream
 */
function seal(stream) {
  const flushed = new Promise((done) => stream.write("", done));
  stream.write = () => true;
  return flushed;
}
