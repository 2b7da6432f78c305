// What arios asks of a test runner, and the file in which the runner answers.
"use strict";

const fs = require("fs");

const { appendFileSync } = fs; // tests may replace it
const fields = JSON.parse(fs.readFileSync(process.env.ARIOS_TEST_ORDERS, "utf8"));
// The ids in a JUnit file depend on the reporter that wrote it.
const tests = fields.byJunitId ? [] : fields.tests;
const files = fields.byJunitId ? [] : fields.files;
const narrows = tests.length + files.length > 0;

// Gives the environment back as the user set it, so that runners which the tests start are left alone.
function leaveEnvironment() {
  delete process.env.ARIOS_TEST_ORDERS;
  for (const [name, prefix] of Object.entries(fields.prefixes)) {
    const value = process.env[name] || "";
    if (value === prefix.slice(0, -1)) delete process.env[name];
    else if (value.includes(prefix)) process.env[name] = value.replace(prefix, "");
  }
}

function escaped(text) {
  return text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
}

// The files that ids of the form "file > suite > test" name.
function namedFiles() {
  return tests.map((test) => test.split(" > ")[0]);
}

// Matches the full names of such tests. It is null if a whole file was chosen, since a runner takes one pattern for all.
function namePattern() {
  const titles = tests.map((test) => test.split(" > ").slice(1));
  if (files.length || titles.some((parts) => !parts.length)) return null;
  const names = titles.map((parts) => parts.map(escaped).join("(?: > | › | )"));
  return `^ ?(?:${names.join("|")})(?:$| )`;
}

function errorText(error) {
  if (!error) return "";
  return (typeof error === "string" ? error : `${error.name}: ${error.message}`).slice(0, 500);
}

// Adds records. Call it before tests are left out too, so that a crash can't pass for a whole run.
function answer(runner, records, narrowed = narrows) {
  try {
    appendFileSync(fields.records, JSON.stringify({ runner, narrowed, records }) + "\n");
  } catch {
    // arios then goes by the log.
  }
}

const { keepGoing, traces } = fields;
module.exports = {
  tests,
  files,
  narrows,
  keepGoing,
  traces,
  leaveEnvironment,
  escaped,
  namedFiles,
  namePattern,
  errorText,
  answer,
};
