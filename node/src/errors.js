/** @import { Report } from "../types/index.js" */

const EXIT_INVALID = 2;

export class AriosError extends Error {
  name = "AriosError";

  /**
   * @param {string[]} errors
   * @param {{ exitCode: number, report?: Report | null, cause?: unknown }} details
   */
  constructor(errors, { exitCode, report = null, ...options }) {
    super(errors.join("\n"), options);
    this.errors = errors;
    this.exitCode = exitCode;
    this.report = report;
  }
}

/** @param {string} message The cause and the remedy. */
export function invalidInput(message) {
  return new AriosError([message], { exitCode: EXIT_INVALID });
}

/**
 * Named as Node names an abort, so that the usual `error.name === "AbortError"` holds.
 * @param {AbortSignal} signal
 * @param {number} exitCode
 * @param {Report | null} report
 */
export function abortError(signal, exitCode, report) {
  const error = new AriosError(["The run was aborted."], { exitCode, report, cause: signal.reason });
  return Object.assign(error, { name: "AbortError" });
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}
