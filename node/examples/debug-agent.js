// A debug agent for one fault: a JSON file that a trailing comma has broken.
//
//   arios recover --agent-command "node node_modules/arios/examples/debug-agent.js"

import { existsSync, readFileSync } from "node:fs";

import { defineAgent } from "arios";

defineAgent(({ checkpoint, previousAttempts }) => {
  if (previousAttempts.some((attempt) => !attempt.earlierRun && attempt.changedFiles.length)) {
    return { giveUp: "A repair was tried already, and I know only one." };
  }
  const named = new Set(checkpoint?.output.match(/[\w./-]+\.json\b/g));
  const steps = [...named].flatMap((mention) => {
    const path = projectFile(mention);
    const content = path && repaired(readFileSync(path, "utf8"));
    return content ? [{ tool: "filesystem", operation: "write_file", arguments: { path, content } }] : [];
  });
  if (!steps.length) return { giveUp: "The output names no JSON file with a trailing comma." };
  return { diagnosis: `Trailing comma in ${steps.map((step) => step.arguments.path).join(", ")}.`, steps };
});

/**
 * Tools print paths in full or in part; agents start in the project.
 * @param {string} mention
 */
function projectFile(mention) {
  const parts = mention.split("/").filter((part) => part && part !== "..");
  return parts.map((_, start) => parts.slice(start).join("/")).find((path) => existsSync(path));
}

/** @param {string} text */
function repaired(text) {
  const fixed = text.replace(/("(?:[^"\\]|\\.)*")|,(?=\s*[\]}])/g, "$1");
  return fixed === text ? null : fixed;
}
