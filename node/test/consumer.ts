// Only type-checked, against the installed package.

import { AriosError, attemptRecovery, defineAgent, executePlan, generateDiagnostic, verifyCheckpoint } from "arios";
import type { CheckpointConfig, CheckpointResult, Plan, RecoveryConfig, RecoveryResult, Report } from "arios";

const checkpointConfig: CheckpointConfig = { testCommand: "npm test", testTimeout: 5000, checks: [{ file: "a.js" }] };
const failure: CheckpointResult = await verifyCheckpoint(".", checkpointConfig);
await verifyCheckpoint(".", { startCommand: "npm start", startReadyPattern: /ready/i }, { only: ["start"] });
await verifyCheckpoint(".", { services: [{ name: "db", command: "db", readyPattern: /up/ }] });
await executePlan(".", { steps: [{ run: "ask", answers: [{ expect: /name/i, send: "shop" }] }] });
await executePlan(".", { checkpoint: { checks: [{ page: "http://localhost/", matches: /Kettle/ }] } });
// @ts-expect-error: `contains` is plain text
await verifyCheckpoint(".", { checks: [{ file: "a.js", contains: /a/ }] });

const config: RecoveryConfig = { maxAttempts: 3, checkpointConfig, agent: ["builtin", "claude"] };
const recovery: RecoveryResult = await attemptRecovery(".", failure, config);
export const texts: string[] = [
  generateDiagnostic(recovery.attempts, failure),
  generateDiagnostic([{ attempt: 1, diagnosis: "typo", debugPlanPath: "plan.toml", result: "failed" }]),
];

const plan: Plan = { steps: [{ run: "make", onFailure: { action: "retry" } }], checkpoint: checkpointConfig };
try {
  const report: Report = await executePlan(".", plan, { task: "x", vars: { n: 1 }, signal: AbortSignal.timeout(9) });
  report.exitCode satisfies number;
  report.checkpoints[0].failures[0].line satisfies number | null;
  // @ts-expect-error: no such status
  report.status === "green";
} catch (error) {
  if (error instanceof AriosError) error.report?.errors satisfies string[] | undefined;
}

defineAgent(async ({ checkpoint }) => (checkpoint ? { steps: [{ run: "make" }] } : { giveUp: "nothing to go on" }));

// @ts-expect-error: no such key
await verifyCheckpoint(".", { testComand: "npm test" });
// @ts-expect-error: no such key
await executePlan(".", { steps: [], step: [] });
// @ts-expect-error: no such option
await executePlan(".", "plan.toml", { maxAtempts: 1 });
// @ts-expect-error: steps are objects
defineAgent(() => ({ steps: ["make"] }));
