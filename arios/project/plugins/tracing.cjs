// Notes which lines of the project run, so that a debug prompt can show them. Every Node process of the check loads it.
"use strict";

const { appendFileSync, existsSync, readFileSync } = require("fs"); // tests may replace them
const { Session } = require("inspector");
const Module = require("module");
const path = require("path");
const { fileURLToPath } = require("url");

const LONGEST_SCRIPT = 5_000_000;
const WRAPPER_NAMES = ["", "Object.<anonymous>"];
// By now the variable that names the orders may have been taken out of the environment.
const orders = JSON.parse(readFileSync(path.join(__dirname, "../../orders.json"), "utf8"));
// Taking the counts resets them. Beside a tool such as c8 they are only looked at, which tells whole functions.
const isCoverageMeasured = Boolean(process.env.NODE_V8_COVERAGE);
const session = new Session();
const known = new Map(); // by script id, its code and its origins

// A session in its own thread answers at once.
function ask(method, parameters = {}) {
  let answer;
  session.post(method, parameters, (error, result) => (answer = result));
  return answer;
}

function fileOf(url) {
  const file = url.startsWith("file://") ? fileURLToPath(url) : url;
  return file.startsWith(orders.root + path.sep) && !file.includes("/node_modules/") ? file : null;
}

// Returns the project's scripts that ran since the last call.
function takeCoverage() {
  const method = isCoverageMeasured ? "getBestEffortCoverage" : "takePreciseCoverage";
  return ask(`Profiler.${method}`).result.filter((script) => fileOf(script.url));
}

// Marks each character that ran inside a function. Outer ranges come first, so inner ones overwrite them.
function marksOf(code, functions) {
  const marks = new Uint8Array(code.length);
  for (const { functionName, ranges } of functions) {
    const { startOffset, endOffset } = ranges[0];
    const isOutermost = code.lastIndexOf("\n", startOffset) <= 0 && endOffset >= code.length - 3;
    if (isOutermost && WRAPPER_NAMES.includes(functionName)) continue;
    for (const range of ranges) marks.fill(range.count ? 1 : 0, range.startOffset, range.endOffset);
  }
  return marks;
}

// Returns a function from a place in the code to the file and line that it was written in, before any compiler.
function originsOf(file, code) {
  const address = [...code.matchAll(/^\/\/# sourceMappingURL=(\S+)/gm)].pop()?.[1];
  const isInline = address?.startsWith("data:");
  const mapFile = isInline ? file : address && path.resolve(path.dirname(file), address);
  if (!mapFile || !existsSync(mapFile)) return (line) => [file, line];
  const payload = JSON.parse(isInline ? Buffer.from(address.split("base64,")[1], "base64") : readFileSync(mapFile));
  const map = new Module.SourceMap(payload);
  const sources = new Map();
  for (const name of payload.sources) {
    const source = fileOf(name) || path.resolve(path.dirname(mapFile), payload.sourceRoot || "", name);
    sources.set(name, existsSync(source) ? source : file);
  }
  return (line, column) => {
    const entry = map.findEntry(line, column);
    return entry.generatedLine === line ? [sources.get(entry.originalSource), entry.originalLine] : null;
  };
}

function readNew(scripts) {
  const unread = scripts.filter((script) => !known.has(script.scriptId));
  if (!unread.length) return;
  ask("Debugger.enable");
  for (const { scriptId, url } of unread) {
    known.set(scriptId, null);
    attempt(() => {
      const code = ask("Debugger.getScriptSource", { scriptId }).scriptSource;
      if (code.length <= LONGEST_SCRIPT) known.set(scriptId, { code, originOf: originsOf(fileOf(url), code) });
    });
  }
  ask("Debugger.disable");
}

function addLines(script, ran) {
  const { code, originOf } = known.get(script.scriptId);
  const marks = marksOf(code, script.functions);
  let offset = 0;
  code.split("\n").forEach((text, line) => {
    // A function of one line starts in the middle of it.
    const columns = text.trim() ? [text.search(/\S/), Math.max(0, text.length - 2)] : [];
    const column = columns.find((each) => marks[offset + each]);
    const origin = column === undefined ? null : originOf(line, column);
    if (origin) (ran[origin[0]] ??= new Set()).add(origin[1] + 1);
    offset += text.length + 1;
  });
}

function answer(scripts) {
  readNew(scripts);
  const ran = {};
  for (const script of scripts) if (known.get(script.scriptId)) addLines(script, ran);
  if (!Object.keys(ran).length) return;
  for (const file of Object.keys(ran)) ran[file] = [...ran[file]];
  appendFileSync(orders.records, JSON.stringify({ runner: "", narrowed: false, records: [], ran }) + "\n");
}

// Tracing must never fail a test. Without a trace, the prompt goes by names.
function attempt(action) {
  try {
    action();
  } catch {}
}

// tape can't leave tests out, so what ran is cut at the start of each test, and only the chosen tests' parts are kept.
function followTape(Test, tracer) {
  const { run } = Test.prototype;
  Test.prototype.run = function (...args) {
    tracer.save();
    tracer.isWanted = orders.tests.some((id) => id.startsWith(`${this.name} > `));
    return run.apply(this, args);
  };
  tracer.isWanted = false;
}

function watchForTape(tracer) {
  const load = Module.prototype.load;
  Module.prototype.load = function (file) {
    const result = load.call(this, file);
    if (file.endsWith("/node_modules/tape/lib/test.js")) attempt(() => followTape(this.exports, tracer));
    return result;
  };
}

// Vitest's workers are killed after their last message, and never exit.
function saveWithEachMessage(tracer) {
  const [owner, method] = process.send ? [process, "send"] : [MessagePort.prototype, "postMessage"];
  const send = owner[method];
  owner[method] = function (...args) {
    tracer.save();
    return send.apply(this, args);
  };
}

attempt(() => {
  session.connect();
  ask("Profiler.enable");
  if (!isCoverageMeasured) ask("Profiler.startPreciseCoverage", { callCount: true, detailed: true });
  const tracer = {
    isWanted: true,
    save: () => attempt(() => (tracer.isWanted ? answer(takeCoverage()) : takeCoverage())),
  };
  watchForTape(tracer);
  process.on("exit", tracer.save);
  if (process.env.VITEST) saveWithEachMessage(tracer);
});
