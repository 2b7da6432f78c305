// A recovery, told for a person. The twin of arios/reports/diagnostic.py; a test holds the two to the same text.

/** @import * as api from "../types/index.js" */

import { invalidInput } from "./errors.js";

const REVERT = "revert";
const FAILURES_SHOWN = 5;
const LINE_CHARACTERS = 400;
// White space as Python's str.split() has it, which is not quite \s.
const WORD = /[^\p{White_Space}\x1c-\x1f]+/gu;

/** @type {typeof api.generateDiagnostic} */
export function generateDiagnostic(attempts, failure) {
  const tried = listOf(attempts);
  const sections = [[verdict(tried)], stillFailing(failure), ...tried.map(attemptLines)];
  return sections
    .filter((lines) => lines.length)
    .map((lines) => lines.join("\n"))
    .join("\n\n");
}

/**
 * @param {any} attempts
 * @returns {api.AttemptSummary[]}
 */
function listOf(attempts) {
  const given = attempts?.attempts ?? attempts;
  const list = given?.[Symbol.iterator] ? [...given] : null;
  if (list?.every((attempt) => Number.isInteger(attempt?.attempt))) return list;
  throw invalidInput("`attempts` must be a list of objects, each with its number in `attempt`, or a RecoveryResult.");
}

/** @param {api.AttemptSummary[]} attempts */
function verdict(attempts) {
  const last = attempts.at(-1);
  if (!last) return "No repair was attempted.";
  if (last.result === "fixed") {
    const withoutAgent = last.agent === REVERT ? "taking the culprit back" : "replaying a remembered fix";
    const fixed = last.attempt ? `Fixed by attempt ${last.attempt}.` : `Fixed by ${withoutAgent}.`;
    return last.review?.length ? `${fixed} The fix needs review.` : fixed;
  }
  const used = attempts.filter(({ attempt, outcome }) => attempt > 0 && outcome !== "gave_up").length;
  return used ? `Not fixed after ${used} attempt${used === 1 ? "" : "s"}.` : "Not fixed: no repair was on offer.";
}

/** @param {api.CheckpointSummary | null | undefined} result */
function stillFailing(result) {
  if (!result || result.passed) return [];
  const failures = result.failures ?? [];
  const more = failures.length - FAILURES_SHOWN;
  const shown = failures.slice(0, FAILURES_SHOWN).map((failure) => `- ${describeFailure(failure)}`);
  return ["Still failing:", ...shown, ...(more > 0 ? [`- and ${more} more`] : [])];
}

/** @param {Partial<api.Failure>} failure */
function describeFailure({ check, file, line, test, message }) {
  const place = [file && line ? `${file}:${line}` : file, test && `(${test})`].filter(Boolean).join(" ");
  return `${place || check || "check"}: ${oneLine(message ?? "")}`;
}

/** @param {api.ReviewFinding} finding */
function describeFinding({ rule, file, line, message }) {
  return [rule, file && line ? `${file}:${line}` : file, message].filter(Boolean).join(": ");
}

/** @param {api.AttemptSummary} attempt */
function attemptLines(attempt) {
  const title = attempt.attempt ? `Attempt ${attempt.attempt}` : attempt.agent === REVERT ? "Revert" : "Replay";
  const outcome = attempt.result === "fixed" ? "fixed" : (attempt.outcome ?? "no_progress").replaceAll("_", " ");
  const facts = {
    Diagnosis: attempt.diagnosis,
    Changed: attempt.changedFiles?.join(", "),
    Result: attempt.violations?.join("; ") || attempt.detail,
    "Needs review": attempt.review?.map(describeFinding).join("; "),
    "Debug plan": attempt.debugPlanPath,
    Patch: attempt.patchPath,
  };
  return [
    attempt.agent ? `${title} (${attempt.agent}): ${outcome}` : `${title}: ${outcome}`,
    ...Object.entries(facts).flatMap(([label, text]) => (text ? [`  ${label}: ${oneLine(text)}`] : [])),
  ];
}

/** @param {string} text */
function oneLine(text) {
  const line = text.match(WORD)?.join(" ") ?? "";
  const characters = Array.from(line.slice(0, 2 * LINE_CHARACTERS + 1));
  return characters.length <= LINE_CHARACTERS ? line : `${characters.slice(0, LINE_CHARACTERS - 1).join("")}…`;
}
