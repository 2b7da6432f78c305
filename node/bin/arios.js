#!/usr/bin/env node
import { AriosError } from "../src/errors.js";
import { launch } from "../src/launcher.js";

try {
  process.exit(await launch(process.argv.slice(2)));
} catch (error) {
  if (!(error instanceof AriosError)) throw error;
  console.error(`arios: ${error.message}`);
  process.exit(error.exitCode);
}
