// Node loads this from NODE_OPTIONS into every process of a check. It attaches to the first one that is a test runner.
"use strict";

const fs = require("fs");
const Module = require("module");

const ENTRY = /^(.*\/node_modules\/(jest|jest-cli|vitest|mocha))\/(?:bin\/[^/]+|vitest\.mjs|lib\/cli\/cli\.c?js)$/;

// Unlike the plugins, tracing goes on in the runner's workers and in the programs that the tests start.
function trace() {
  const tracer = require.resolve("./tracing.cjs");
  const options = process.env.NODE_OPTIONS || "";
  if (!options.includes(tracer)) process.env.NODE_OPTIONS = `${options} --require "${tracer}"`.trim();
  require(tracer);
}

function attach() {
  if (require("./orders.cjs").traces) trace();
  if (process.env.NODE_TEST_CONTEXT) {
    require("./node_test.cjs").attach();
    return;
  }
  const entry = ENTRY.exec(fs.realpathSync(require.resolve(process.argv[1])));
  if (!entry) return;
  const plugin = require(`./${entry[2].replace("-cli", "")}.cjs`);
  // A runner may be an ES module, which can't be loaded at once, so its start waits for the plugin.
  const runMain = Module.runMain;
  Module.runMain = (...args) => {
    Module.runMain = runMain;
    const start = () => process.nextTick(runMain, ...args);
    plugin.attach(entry[1]).then(start, start);
  };
}

if (process.env.ARIOS_TEST_ORDERS && process.argv[1]) {
  try {
    attach();
  } catch {
    // The runner goes on as it is, and arios reads its log.
  }
}
