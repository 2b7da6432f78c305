import type { CheckpointConfig, Plan } from "./generated/plan.js";
import type { AgentReply } from "./generated/reply.js";
import type {
  CheckpointResult,
  Failure,
  RecoveryAttempt,
  RecoveryResult,
  Report as AnyReport,
} from "./generated/report.js";
import type { AgentRequest } from "./generated/request.js";

export type { Check, CheckpointConfig, ExecutionPolicy, Phase, Plan, Step } from "./generated/plan.js";
export type { AgentReply, Step as ReplyStep } from "./generated/reply.js";
export type {
  CheckpointResult,
  CheckResult,
  Failure,
  RecoveryAttempt,
  RecoveryResult,
  ReviewFinding,
  StepResult,
  TaskResult,
} from "./generated/report.js";
export type { AgentRequest, PreviousAttempt } from "./generated/request.js";

/** The report of a run that has ended. */
export interface Report extends AnyReport {
  exitCode: number;
}

/**
 * A config object, the name of a file in checkpoints/, or a path from the project.
 *
 * An object is like the `checkpoint` of .planning/config.json: an empty string is unset, and a bare `startTimeout` or
 * `testTimeout` is milliseconds. It reaches the CLI through a private temporary file, which is removed afterwards.
 */
export type CheckpointSource = WithRegExps<CheckpointConfig> | string | URL;

type PatternKey = "matches" | "expect" | `${"r" | "startR"}eadyPattern` | `${"" | "start_"}ready_pattern`;

/** `T`, in which each pattern may also be a RegExp. */
export type WithRegExps<T> = T extends object
  ? { [K in keyof T]: K extends PatternKey ? T[K] | RegExp : WithRegExps<T[K]> }
  : T;

export interface CallOptions {
  /** Where the report goes, from the project. By default .arios/report. */
  reportDir?: string | URL;
  /** A shell command that runs at the end, with the Markdown report on stdin. */
  notify?: string;
  /** Let agents and checks write only to the work tree and to caches. It needs bubblewrap. */
  sandbox?: boolean;
  /** Stops the run. The promise rejects with an `AbortError` once arios has cleaned up. */
  signal?: AbortSignal;
  /** Gets what the command would print, as it comes. If it throws, the run stops and rejects with that error. */
  onProgress?: (text: string) => void;
}

export interface VerifyOptions extends CallOptions {
  /** Run just these checks. */
  only?: string | readonly string[];
  /** A revision, such as "origin/main". Failures that also occur there don't count. */
  base?: string;
}

export interface ReviewOptions extends CallOptions {
  /** Judge what changed since this revision's merge base with HEAD. By default origin's default branch, else HEAD. */
  base?: string;
  /** Judge the index, and not the work tree. */
  staged?: boolean;
  /** Only read the diff. The result is never verified. */
  noChecks?: boolean;
  /** End red if the change needs review. */
  requireVerified?: boolean;
  /** Have edits of tests need review, where they would be rejected. */
  allowTestEdits?: boolean;
  /** A read-only agent that looks over the patch. */
  reviewer?: string;
  /** For the whole review, such as "30m". A number is seconds. */
  maxTime?: string | number;
}

export interface BisectOptions extends CallOptions {
  /** Look no further back than this revision, at which the checks passed. */
  good?: string;
  /** Stop after this long, such as "30m". A number is seconds. */
  maxTime?: string | number;
}

export interface RepairOptions extends CallOptions {
  /** A preset or named agent, or a ladder of them. */
  agent?: string | readonly string[];
  /** Any shell command that speaks the agent protocol. */
  agentCommand?: string;
  /** Per checkpoint. */
  maxAttempts?: number;
  /** Active time for the whole run, such as "30m". A number is seconds. */
  maxTime?: string | number;
  /** In US dollars, as the agents report it. */
  maxCost?: number;
  /** Work in a copy of the tree. The result is the report's fix.patch, which `arios apply` takes. */
  isolate?: boolean;
  /** Take back the hunks that caused the failure, before any other repair. */
  revert?: boolean;
  /** When recovery ends red, keep the progress that it made. */
  keepChanges?: boolean;
  /** Let repairs change tests and their configuration. */
  allowTestEdits?: boolean;
  /** End red when a checkpoint fails and then passes unchanged. */
  failOnFlaky?: boolean;
  /** End red unless a checkpoint passed after the last step, and nothing needs review. */
  requireVerified?: boolean;
  /** As `--no-input`. A call has no terminal, so an approval blocks the run in any case. */
  noInput?: boolean;
  /** Leave look-and-confirm approvals until the end. */
  deferApprovals?: boolean;
  /** A revision, such as "origin/main". Failures that also occur there don't count. */
  base?: string;
  /** Checkpoints that no agent is shown. Keep their files outside the project. */
  hidden?: string | URL | readonly (string | URL)[];
  /** A read-only agent that looks over the final patch. */
  reviewer?: string;
}

export interface RecoveryConfig extends RepairOptions {
  /** May be left out when `failure` is the very object that `verifyCheckpoint` gave. */
  checkpointConfig?: CheckpointSource;
  /** Find and verify a fix, then restore the tree. The result is `fixed`, and `patchPath` names the fix. */
  dryRun?: boolean;
  /** If the checkpoint ends green, make one commit of the repair. */
  commit?: boolean;
}

export interface ExecuteOptions extends RepairOptions {
  /** For `{{task}}` and `$ARIOS_TASK`. */
  task?: string;
  /** For templates and `$ARIOS_VAR_NAME`. */
  vars?: Readonly<Record<string, string | number | boolean | undefined>>;
  /** At exit 0, make one commit of the run's own changes. */
  commit?: boolean;
}

export interface WorkOptions extends Omit<RepairOptions, "isolate" | "revert" | "base"> {
  /** How many agents work at once. */
  jobs?: number;
  /** Where tasks land. An existing branch is continued. By default arios/RUN_ID. */
  branch?: string;
  /** The name or path of the checkpoint that judges each task. */
  checkpoint?: string | URL;
  /** Make one task of the items under each heading. */
  bySection?: boolean;
  /** The HOST:PORT of a Temporal server, through which the tasks go to workers. */
  temporal?: string;
  /** The queue that the workers take tasks from. By default "arios". */
  queue?: string;
  /** The git remote that commits and logs travel through. By default "origin". */
  remote?: string;
  /** List the tasks and their order, and run nothing. */
  dryRun?: boolean;
}

export type AttemptSummary = Pick<RecoveryAttempt, "attempt"> & Partial<RecoveryAttempt>;

export type CheckpointSummary = Pick<CheckpointResult, "passed"> &
  Partial<Omit<CheckpointResult, "failures">> & { failures?: readonly Partial<Failure>[] };

/** A `decide` or `plan` request is answered with an object of its own shape. */
export type AgentAnswer = AgentReply | { action: string } | Plan | string | null | void;

export type AgentHandler = (request: AgentRequest) => AgentAnswer | Promise<AgentAnswer>;

/** Bad input, a missing CLI, an interrupted run or a fault in arios. */
export class AriosError extends Error {
  constructor(errors: string[], details: { exitCode: number; report?: Report | null; cause?: unknown });
  /** One message for each problem. */
  errors: string[];
  /**
   * 2 for bad input, 3 for a recovery that was blocked before it had a result, 70 for a fault in arios or a failing
   * disk, 127 for a CLI that is missing or can't start, and 130 or 143 for an interrupted run.
   */
  exitCode: number;
  /** Null if the command gave none. */
  report: Report | null;
}

/** Verifies once, with no repair. Without a config, the checkpoint is `default`. */
export function verifyCheckpoint(
  cwd: string | URL,
  config?: CheckpointSource | null,
  options?: VerifyOptions,
): Promise<CheckpointResult>;

/**
 * Verifies the checkpoint afresh, and repairs it if it is still red. One that passes as it is, or is flaky, is `fixed`
 * with no attempts.
 *
 * The recovery of a config object is recorded as an `execute` of a plan with that one checkpoint, so that
 * `arios resume` works without the temporary file. With `dryRun` or `commit` it is not, and can't be resumed.
 */
export function attemptRecovery(
  cwd: string | URL,
  failure: CheckpointSummary,
  config?: RecoveryConfig,
): Promise<RecoveryResult>;

/** What was tried and how it went; with `failure`, also what is still wrong. */
export function generateDiagnostic(
  attempts: Iterable<AttemptSummary> | RecoveryResult,
  failure?: CheckpointSummary | null,
): string;

/** `arios execute`. A red or blocked run resolves too. */
export function executePlan(
  cwd: string | URL,
  plan: WithRegExps<Plan> | string | URL,
  options?: ExecuteOptions,
): Promise<Report>;

/** `arios work`, on a backlog's path or a list of tasks. A red or blocked run resolves too. */
export function workBacklog(
  cwd: string | URL,
  backlog: string | URL | readonly string[],
  options?: WorkOptions,
): Promise<Report>;

/** `arios review`. A rejected or failing change resolves too. */
export function review(cwd: string | URL, checkpoint?: string | URL | null, options?: ReviewOptions): Promise<Report>;

/** `arios bisect`. The cause is the checkpoint's `culprit`, which is null if none was found. */
export function bisect(cwd: string | URL, config?: CheckpointSource | null, options?: BisectOptions): Promise<Report>;

/**
 * Makes this program an agent: answers the request from arios with `handler`, then exits.
 *
 * The handler may edit files and log freely, since the reply is printed last. A string is the diagnosis, or an agent
 * step's output. A reviewer returns `{ findings }`. If the handler throws, or a debug reply has an unknown key, the
 * program exits with 1.
 */
export function defineAgent(handler: AgentHandler): Promise<never>;
