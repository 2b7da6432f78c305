// Writes types/generated/ from `arios schema`. With --check, only says whether it is up to date.

import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

import { compile } from "json-schema-to-typescript";

import { locateCli } from "../src/locate.js";

const PACKAGE = fileURLToPath(new URL("..", import.meta.url));
const FOLDER = join(PACKAGE, "types", "generated");
const SCHEMAS = ["report", "plan", "request", "reply"];

const isCheck = process.argv.includes("--check");
const cli = locateCli(PACKAGE);
for (const name of SCHEMAS) {
  const schema = JSON.parse(execFileSync(cli.path, ["schema", name], { env: cli.env, encoding: "utf8" }));
  delete schema.patternProperties; // keys for YAML anchors; as an index signature, they would let any typo pass
  const declarations = await compile(name === "report" ? ofOneRun(schema) : schema, name, {
    bannerComment: `// Generated from \`arios schema ${name}\` by \`npm run types\`. Don't edit.`,
    additionalProperties: false,
    style: { printWidth: 120 },
  });
  const file = join(FOLDER, `${name}.d.ts`);
  if (!isCheck) {
    mkdirSync(FOLDER, { recursive: true });
    writeFileSync(file, declarations);
  } else if (!existsSync(file) || readFileSync(file, "utf8") !== declarations) {
    console.error(`${file} is stale. Run \`npm --prefix node run types\`, and commit the result.`);
    process.exitCode = 1;
  }
}

/** The schema also covers merged reports, which no function of this package returns. */
function ofOneRun(schema) {
  const { required } = schema.then;
  const properties = Object.fromEntries(required.map((key) => [key, schema.properties[key]]));
  return { ...schema, description: undefined, required, properties };
}
