// Finds the Python CLI, which has the same name as this package's bin.

import { accessSync, closeSync, constants, openSync, readSync, realpathSync, statSync } from "node:fs";
import { delimiter, dirname, join, resolve } from "node:path";

import { AriosError } from "./errors.js";

export const EXIT_NOT_FOUND = 127;

// A version manager's shim doesn't show where it leads. If it leads back to the bin, this says not to take it again.
const TRIED = "ARIOS_NODE_TRIED";
const HEAD_BYTES = 4096;
const INSTALL =
  "Install it from a checkout of arios with `pipx install PATH` or into the project's .venv with `pip install PATH` " +
  "(Python 3.11 or newer), or set ARIOS_BIN to where it is.";

/**
 * The CLI, and the environment to start it in.
 * @param {string} project An absolute path.
 */
export function locateCli(project) {
  const named = process.env.ARIOS_BIN;
  const tried = alreadyTried();
  const candidates = named ? namedBy(named) : [...inVirtualEnvironments(project), ...onPath("arios")];
  const programs = candidates.filter(isProgram);
  const path = programs.find((program) => !tried.includes(program) && !isNodeBin(program));
  if (!path) throw new AriosError([`${whyMissing(named, programs)} ${INSTALL}`], { exitCode: EXIT_NOT_FOUND });
  return { path, env: { ...process.env, [TRIED]: [scope(), ...tried, path].join("\n") } };
}

/**
 * @param {string | undefined} named
 * @param {string[]} programs
 */
function whyMissing(named, programs) {
  if (!named) return "The arios Python CLI, which the npm package drives, is in no .venv of the project, nor on PATH.";
  const fault = programs.length ? "leads to the npm package's own bin" : "is not an executable file";
  return `ARIOS_BIN (${named}) ${fault}; it must name the arios Python CLI.`;
}

function alreadyTried() {
  const [triedIn, ...paths] = (process.env[TRIED] ?? "").split("\n");
  return triedIn === scope() ? paths : [];
}

/** The real CLI changes one of these for its commands and agents, which inherit the list but must start afresh. */
function scope() {
  return JSON.stringify([process.env.ARIOS_RUN_ID, process.env.ARIOS_REQUEST]);
}

/** @param {string} name */
function namedBy(name) {
  return name.includes("/") ? [resolve(name)] : onPath(name);
}

/** @param {string} name */
function onPath(name) {
  const folders = (process.env.PATH ?? "").split(delimiter).filter(Boolean);
  return folders.map((folder) => resolve(folder, name));
}

/**
 * @param {string} folder
 * @returns {string[]}
 */
function inVirtualEnvironments(folder) {
  const above = dirname(folder) === folder ? [] : inVirtualEnvironments(dirname(folder));
  return [join(folder, ".venv", "bin", "arios"), ...above];
}

/** @param {string} path */
function isProgram(path) {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/**
 * Any copy of this package's bin, a link to one, or a package manager's script that starts one.
 * @param {string} path
 */
function isNodeBin(path) {
  return (
    path.endsWith("/node_modules/.bin/arios") ||
    realpathSync(path).endsWith("/bin/arios.js") ||
    /\/bin\/arios\.js\b|^import .* from "\.\.\/src\/launcher\.js"/m.test(headOf(path))
  );
}

/** @param {string} path */
function headOf(path) {
  let file;
  try {
    file = openSync(path, "r");
    const head = Buffer.alloc(HEAD_BYTES);
    return head.toString("latin1", 0, readSync(file, head));
  } catch {
    return ""; // a compiled program need not be readable
  } finally {
    if (file !== undefined) closeSync(file);
  }
}
