// Turns what callers pass into what the CLI reads. The CLI judges the values; only their shapes are checked here.

import { fileURLToPath } from "node:url";

import { AriosError, invalidInput, messageOf } from "./errors.js";

/**
 * @param {unknown} value
 * @returns {value is Record<string, unknown>}
 */
export function isObject(value) {
  return Object.prototype.toString.call(value) === "[object Object]";
}

/**
 * @param {unknown} value
 * @param {string} complaint
 */
export function asPath(value, complaint) {
  if (value instanceof URL && value.protocol === "file:") return fileURLToPath(value);
  if (typeof value !== "string" || !value) throw invalidInput(complaint);
  return value;
}

/**
 * JSON.stringify alone would drop or blank some values, and a check could vanish with them.
 * @param {unknown} data
 * @param {string} label
 */
export function asJson(data, label) {
  try {
    return JSON.stringify(data, (key, value) => {
      if (key === "contains" && [value].flat().some((item) => item instanceof RegExp)) {
        throw invalidInput(`${label}: \`contains\` takes plain text. Give a RegExp as \`matches\`.`);
      }
      if (value instanceof RegExp) return `/(?:${value.source})/${value.flags}`; // so that /api/ is no path
      const isScalar = ["string", "boolean", "undefined"].includes(typeof value) || Number.isFinite(value);
      if (isScalar || value === null || Array.isArray(value) || isObject(value)) return value;
      throw new TypeError(`\`${key}\` is ${typeof value === "number" ? value : `a ${value.constructor.name}`}`);
    });
  } catch (error) {
    if (error instanceof AriosError) throw error;
    throw invalidInput(`${label}: ${messageOf(error).split("\n")[0]}; give only what JSON can hold.`);
  }
}

/**
 * Reads a config as arios reads the `checkpoint` of .planning/config.json, whose template has a blank for every command
 * and a ready pattern all the same.
 * @param {Record<string, unknown>} config
 */
export function withoutUnset(config) {
  const start = config.startCommand ?? config.start_command;
  /** @param {string} key */
  const isIdle = (key) =>
    isUnset(start) && (start === undefined ? /^start_?ready_?pattern$/i : /^start_?ready/i).test(key);
  return Object.fromEntries(Object.entries(config).filter(([key, value]) => !isUnset(value) && !isIdle(key)));
}

/** @param {unknown} value */
export function isUnset(value) {
  return value === undefined || value === null || (typeof value === "string" && !value.trim());
}
