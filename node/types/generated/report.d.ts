// Generated from `arios schema report` by `npm run types`. Don't edit.

export interface Report {
  /**
   * The version of this format. Later releases may add keys to it.
   */
  schemaVersion: number;
  /**
   * Null when nothing ran.
   */
  runId: string | null;
  /**
   * The command that started the run, such as `recover`.
   */
  command: string;
  /**
   * Of the plan or checkpoint.
   */
  name: string;
  /**
   * The task that `execute` was given.
   */
  task: string | null;
  /**
   * The project, relative to its repository.
   */
  projectDir: string;
  /**
   * At exit 0 it is `recovered` if a repair was kept, else `flaky` if a checkpoint failed and then passed unchanged, else `passed`, even if a step needed a retry or a loop.
   */
  status: "passed" | "recovered" | "flaky" | "failed" | "invalid" | "blocked" | "error" | "interrupted" | "running";
  /**
   * Why the run is not green.
   */
  reason:
    | (
        | "check_failed"
        | "step_failed"
        | "exhausted"
        | "stuck"
        | "gave_up"
        | "budget"
        | "flaky"
        | "unverified"
        | "invalid_input"
        | "approval"
        | "agent_unavailable"
        | "locked"
        | "tree_changed"
        | "internal"
        | "signal"
      )
    | null;
  /**
   * Null while the run is in progress.
   */
  exitCode: number | null;
  /**
   * What `--base` named.
   */
  base: string | null;
  /**
   * The failures that also occur at the base, and so don't count.
   */
  knownFailures: number;
  /**
   * The run exits 0, a checkpoint passed after the last step that isn't `always`, and nothing needs review.
   */
  verified: boolean;
  /**
   * Each claim that no check covered, and each reason why the run is not verified.
   */
  unverified: string[];
  /**
   * What a person should look at. Each is in `unverified` too.
   */
  review: ReviewFinding[];
  /**
   * What `arios review` rejected. Each is "rule: what broke it".
   */
  violations: string[];
  /**
   * The violations, each with its place.
   */
  rejections: ReviewFinding[];
  /**
   * What ended the run. `--json` prints these even when nothing ran.
   */
  errors: string[];
  /**
   * What went wrong without changing the verdict.
   */
  warnings: string[];
  startedAt: string | null;
  finishedAt: string | null;
  /**
   * What a run in progress is doing.
   */
  activity: string | null;
  /**
   * The log of the command that is running, or was cut short.
   */
  unfinishedLog: string | null;
  /**
   * The edits of an agent step that runs, or was killed.
   */
  unfinishedPatch: string | null;
  /**
   * Each step in the plan's order, with the end of its output and every try.
   */
  steps: StepResult[];
  /**
   * By step, how many `on_failure` jumps it caused.
   */
  loopCounts: {
    [k: string]: number;
  };
  /**
   * Each `on_failure` jump, in order.
   */
  feedbackHistory: Feedback[];
  /**
   * Whether a red run undid its steps or restored the tree.
   */
  rollbackAttempted: boolean;
  /**
   * Whether no undo failed. Null if there was no rollback.
   */
  rollbackSuccess: boolean | null;
  /**
   * Each step that was undone.
   */
  rollbackSteps: RollbackStep[];
  /**
   * What restoring the tree took away.
   */
  discardedPatches: string[];
  /**
   * Each checkpoint as recovery left it.
   */
  checkpoints: CheckpointResult[];
  /**
   * Each run of a hidden checkpoint; `phase` says when.
   */
  hidden: CheckpointResult[];
  /**
   * Null when nothing ran, and for merged jobs.
   */
  tree: TreeState | null;
  /**
   * Null when nothing is left to do.
   */
  nextStep: NextStep | null;
  /**
   * All advice as sentences, the next step included.
   */
  recommendations: string[];
  /**
   * What the run added to the knowledge base, or changed in it.
   */
  learned: string[];
  /**
   * The commit that `--commit` made.
   */
  commit: string | null;
  /**
   * Where an isolated run worked.
   */
  workCopy: string | null;
  /**
   * The whole change of an isolated run: fix.patch if it is green.
   */
  patchPath: string | null;
  /**
   * Whether `arios apply` has since put the verified patch into the tree.
   */
  applied: boolean;
  /**
   * The change that the findings are about, for reading.
   */
  reviewedPatchPath: string | null;
  /**
   * The branch that the run's commits are on, if it made one.
   */
  branch: string | null;
  /**
   * Of `arios work`, in the backlog's order.
   */
  tasks: TaskResult[];
  usage: Usage;
}
/**
 * A place that a person should look at, although the checks pass.
 */
export interface ReviewFinding {
  rule: string;
  message: string;
  /**
   * Relative to the project.
   */
  file: string | null;
  line: number | null;
}
/**
 * What became of one step.
 */
export interface StepResult {
  id: string;
  phase: string;
  status: "passed" | "failed" | "skipped" | "pending" | "interrupted" | "running";
  retriesAttempted: number;
  output: string;
  error: string | null;
  tries: StepTry[];
  /**
   * Read from the output of a failed step.
   */
  failures: Failure[];
  /**
   * What a failed step ran.
   */
  command: string | null;
  /**
   * What the plan says of a failed step.
   */
  description: string | null;
  /**
   * The plan that holds a failed step, relative to the project.
   */
  file: string | null;
  /**
   * The line of a failed step in `file`.
   */
  line: number | null;
}
/**
 * One run of a step.
 */
export interface StepTry {
  exitCode: number | null;
  startedAt: string;
  finishedAt: string | null;
  log: string | null;
  passed: boolean;
  agent: string | null;
  error: string | null;
}
/**
 * One thing that a check reported as wrong.
 */
export interface Failure {
  check: string | null;
  category:
    | "test_failure"
    | "syntax_error"
    | "type_error"
    | "lint"
    | "build_error"
    | "missing_dependency"
    | "command_not_found"
    | "permission"
    | "port_in_use"
    | "runtime_error"
    | "config_error"
    | "timeout"
    | "not_ready"
    | "missing_output"
    | "unknown";
  message: string;
  /**
   * Relative to the project.
   */
  file: string | null;
  line: number | null;
  test: string | null;
  severity: "error" | "warning";
  /**
   * The program whose output this was read from.
   */
  tool: string | null;
}
/**
 * One `on_failure` jump.
 */
export interface Feedback {
  stepId: string;
  action: "retry" | "loop_back" | "escalate";
  toStep: string;
  loop: number;
  feedback: string;
  /**
   * Who takes over, after `escalate`.
   */
  agent: string | null;
  /**
   * Set when an agent chose the action.
   */
  reasoning: string | null;
  at: string;
}
/**
 * The undoing of one step.
 */
export interface RollbackStep {
  stepId: string;
  tool: string;
  operation: string;
  status: "undone" | "failed" | "skipped";
  success: boolean;
  error: string | null;
  startedAt: string;
  finishedAt: string;
}
/**
 * The last verification of one checkpoint.
 */
export interface CheckpointResult {
  name: string;
  phase: string | null;
  passed: boolean;
  flaky: boolean;
  appRuns: boolean;
  testsPass: boolean;
  output: string;
  errors: string[];
  checks: CheckResult[];
  failures: Failure[];
  /**
   * How many more failures there are that also occur at the base.
   */
  knownFailures: number;
  /**
   * Beside known failures: how many others, listed or not.
   */
  newFailures: number | null;
  /**
   * What turned it red. It stays when a repair has followed.
   */
  culprit: Culprit | null;
  /**
   * Why there is no culprit, or what the one found leaves open.
   */
  culpritNote: string | null;
  /**
   * With no culprit: the commits that may be it, newest first.
   */
  suspects: string[];
  recovery: RecoveryResult | null;
  startedAt: string | null;
  finishedAt: string | null;
}
/**
 * One check's run.
 */
export interface CheckResult {
  name: string;
  status: "passed" | "failed" | "skipped";
  exitCode: number | null;
  /**
   * Relative to the report folder.
   */
  log: string | null;
  /**
   * A PNG of a `page` check, relative to the report folder.
   */
  screenshot: string | null;
  tests: TestTotals | null;
  command: string | null;
  /**
   * The tail of a failed check's output.
   */
  output: string;
  error: string | null;
  durationSeconds: number;
  runner: string | null;
  /**
   * It failed before it could judge: a build, start, import or collection.
   */
  blocked: boolean;
  /**
   * How many of its failures also occur at the base.
   */
  knownFailures: number;
  /**
   * If it ran a cache or an installed copy, this says what to change.
   */
  replay: string | null;
  /**
   * These tests failed, and passed when their runner tried again.
   */
  flakyTests: string[];
}
export interface TestTotals {
  passed: number;
  failed: number;
  skipped: number;
}
/**
 * The change that turned a checkpoint red.
 */
export interface Culprit {
  /**
   * Null for uncommitted changes and for the run's own steps.
   */
  commit: string | null;
  /**
   * The commit's subject, or what the uncommitted change is.
   */
  subject: string;
  author: string | null;
  /**
   * The id of the run's step that made the change, if that is known.
   */
  step: string | null;
  /**
   * The commit before the change, at which what fails now passed.
   */
  lastGreen: string | null;
  /**
   * The fewest places whose undoing passes; empty if not found.
   */
  hunks: CulpritHunk[];
  /**
   * A patch that takes those hunks back.
   */
  revertPatchPath: string | null;
  /**
   * The whole checkpoint passed with that patch.
   */
  revertPasses: boolean;
}
/**
 * One place in the change that broke a checkpoint.
 */
export interface CulpritHunk {
  /**
   * Relative to the project.
   */
  file: string;
  /**
   * In the file as it is now; null if the file is gone or is not text.
   */
  line: number | null;
  /**
   * The start of what the change did there: removed lines with -, added with +.
   */
  text: string;
}
/**
 * All the attempts on one checkpoint.
 */
export interface RecoveryResult {
  fixed: boolean;
  /**
   * It is fixed, and nothing needs review.
   */
  verified: boolean;
  /**
   * What needs review in the run, as in the report.
   */
  review: ReviewFinding[];
  finalDiagnostic: string;
  attempts: RecoveryAttempt[];
  /**
   * The attempt that is running, or in which the run was killed. Its edits are not rolled back.
   */
  unfinished: RecoveryAttempt | null;
  /**
   * What was wrong when recovery began.
   */
  failures: Failure[];
  /**
   * The checks as they were when recovery began.
   */
  checks: CheckResult[];
  /**
   * When those checks started.
   */
  checkedAt: string | null;
  /**
   * The fix, whole.
   */
  patchPath: string | null;
}
/**
 * One try at repairing a checkpoint.
 */
export interface RecoveryAttempt {
  /**
   * From 1, and counting on after a resume; a replay and a revert are 0.
   */
  attempt: number;
  agent: string;
  diagnosis: string;
  debugPlanPath: string | null;
  patchPath: string | null;
  result: "fixed" | "failed";
  /**
   * `fixed` made the checkpoint green and `progress` got further; both are kept. The others are rolled back: `rejected` broke a rule, `plan_failed` had a step of its debug plan fail, `agent_error` crashed or timed out and left nothing, `gave_up` could not help and uses no attempt, `interrupted` was stopped and counts, and `no_progress` is any other result.
   */
  outcome:
    "fixed" | "progress" | "no_progress" | "rejected" | "plan_failed" | "agent_error" | "gave_up" | "interrupted";
  /**
   * Each is "rule: what broke it".
   */
  violations: string[];
  /**
   * What needs review in the whole repair so far.
   */
  review: ReviewFinding[];
  /**
   * Why the attempt ended as it did.
   */
  detail: string;
  changedFiles: string[];
  /**
   * False if redaction altered the patch, or a file was too large.
   */
  patchReplayable: boolean;
  log: string | null;
  /**
   * The checks that judged it.
   */
  checks: CheckResult[];
  costUsd: number | null;
  startedAt: string | null;
  finishedAt: string | null;
}
/**
 * What the run has left in the user's work tree.
 */
export interface TreeState {
  /**
   * `unfinished` means that work is going on or was cut short, and that nothing has judged its edits.
   */
  state: "unchanged" | "restored" | "changed" | "committed" | "unfinished";
  /**
   * The same, in sentences.
   */
  summary: string;
  /**
   * What the run's kept work changed, in the tree or in its patch. Only agents' edits are known.
   */
  files: string[];
}
/**
 * The one thing to do next.
 */
export interface NextStep {
  text: string;
  /**
   * A shell command that does it, from the project's folder.
   */
  command: string | null;
}
/**
 * One task of `arios work`.
 */
export interface TaskResult {
  id: string;
  title: string;
  /**
   * `done` and `review` have landed, and `review` needs a person's look. `failed` is kept on a branch of its own. `blocked` depends on a task that did not land. `skipped` was done already, or is put off in the backlog. `pending` was not finished when the run stopped.
   */
  status: "done" | "review" | "failed" | "blocked" | "skipped" | "pending";
  /**
   * The commit that it landed as, or that keeps its failed work.
   */
  commit: string | null;
  branch: string | null;
  files: string[];
  summary: string;
  review: ReviewFinding[];
  errors: string[];
  failures: Failure[];
  costUsd: number | null;
  /**
   * The ids of the tasks that it depends on.
   */
  needs: string[];
  /**
   * With --dry-run: its turn. Tasks of one round can run side by side.
   */
  round: number | null;
  /**
   * The run of its last try, which has the logs and attempts.
   */
  runId: string | null;
  /**
   * With --temporal, this is the worker that ran its last try.
   */
  worker: string | null;
  /**
   * With --temporal, these are the logs that its workers sent.
   */
  logs: string[];
  startedAt: string | null;
  finishedAt: string | null;
  /**
   * What a pending task is doing, while the run is in progress.
   */
  activity: string | null;
}
/**
 * What the agents used, as far as they report it.
 */
export interface Usage {
  agentCalls: number;
  costUsd: number | null;
  inputTokens: number | null;
  outputTokens: number | null;
}
