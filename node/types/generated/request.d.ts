// Generated from `arios schema request` by `npm run types`. Don't edit.

export interface AgentRequest {
  protocol: 1;
  kind: "debug" | "step" | "decide" | "plan" | "review";
  prompt: string;
  stepId: string | null;
  attempt: number;
  maxAttempts: number;
  /**
   * The red result to repair.
   */
  checkpoint: CheckpointResult | null;
  checkpointConfig: CheckpointConfig | null;
  previousAttempts: PreviousAttempt[];
  /**
   * Paths and globs that the guard won't let a repair touch.
   */
  protected: string[];
  learnings: Learning[];
  /**
   * The folder that the `log` paths are relative to.
   */
  logDir: string | null;
  /**
   * For a review: what the change was meant to do.
   */
  task: string;
  /**
   * For a review: the change, without secret, binary and lock files.
   */
  patch: string;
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
 * Commands and checks, run in the order setup, build, lint, services, start, test, then `checks`.
 */
export interface CheckpointConfig {
  /**
   * The name that an inline checkpoint has in reports.
   */
  name?: string | null;
  /**
   * What the checkpoint is for.
   */
  description?: string | null;
  /**
   * Runs first, and again when a manifest changes.
   */
  setup_command?: string | null;
  /**
   * Runs first, and again when a manifest changes.
   */
  setupCommand?: string | null;
  /**
   * Builds the project. If it fails, the rest is skipped.
   */
  build_command?: string | null;
  /**
   * Builds the project. If it fails, the rest is skipped.
   */
  buildCommand?: string | null;
  /**
   * Runs a linter or type checker.
   */
  lint_command?: string | null;
  /**
   * Runs a linter or type checker.
   */
  lintCommand?: string | null;
  /**
   * They start in order before the app, and stop in reverse.
   */
  services?: Service[];
  /**
   * Starts the app, which stays up for the checks.
   */
  start_command?: string | null;
  /**
   * Starts the app, which stays up for the checks.
   */
  startCommand?: string | null;
  /**
   * The app is ready once its output matches this.
   */
  start_ready_pattern?: string | null;
  /**
   * The app is ready once its output matches this.
   */
  startReadyPattern?: string | null;
  /**
   * The app is ready once this address answers a GET.
   */
  start_ready_url?: string | null;
  /**
   * The app is ready once this address answers a GET.
   */
  startReadyUrl?: string | null;
  /**
   * Accepted HTTP statuses; by default 2xx and 3xx.
   */
  start_ready_status?: number[];
  /**
   * Accepted HTTP statuses; by default 2xx and 3xx.
   */
  startReadyStatus?: number[];
  /**
   * The app is ready once this loopback port is open.
   */
  start_ready_port?: number | null;
  /**
   * The app is ready once this loopback port is open.
   */
  startReadyPort?: number | null;
  /**
   * How long the app has to become ready. A bare number is milliseconds.
   */
  start_timeout?: string | number;
  /**
   * How long the app has to become ready. A bare number is milliseconds.
   */
  startTimeout?: string | number;
  /**
   * Stops the app, however the checks end.
   */
  stop_command?: string | null;
  /**
   * Stops the app, however the checks end.
   */
  stopCommand?: string | null;
  /**
   * This limits `stop_command` (by default 1m), and the wait between TERM and KILL (2s).
   */
  stop_timeout?: (string | number) | null;
  /**
   * This limits `stop_command` (by default 1m), and the wait between TERM and KILL (2s).
   */
  stopTimeout?: (string | number) | null;
  /**
   * Runs the tests.
   */
  test_command?: string | null;
  /**
   * Runs the tests.
   */
  testCommand?: string | null;
  /**
   * How long the tests may take. A bare number is milliseconds.
   */
  test_timeout?: string | number;
  /**
   * How long the tests may take. A bare number is milliseconds.
   */
  testTimeout?: string | number;
  /**
   * How long each other command may take.
   */
  timeout?: string | number;
  /**
   * Globs of the JUnit XML files that the tests write.
   */
  junit?: string[];
  /**
   * Globs of paths that no repair may touch.
   */
  protect?: string[];
  /**
   * Globs of tests or configuration that a repair may edit.
   */
  unprotect?: string[];
  /**
   * Let a test runner pass although it ran no test.
   */
  allow_no_tests?: boolean;
  /**
   * Let a test runner pass although it ran no test.
   */
  allowNoTests?: boolean;
  /**
   * With false, its commands have effects, so no experiment reruns them.
   */
  experiments?: boolean;
  /**
   * The folder of the project in which the commands run.
   */
  cwd?: string | null;
  /**
   * Variables for every command. `CI` is `true` unless it is set here.
   */
  env?: {
    [k: string]: string;
  };
  /**
   * Every command gets the variables of these files, with `env` on top.
   */
  env_file?: string[];
  /**
   * Every command gets the variables of these files, with `env` on top.
   */
  envFile?: string[];
  /**
   * Further checks, which run last.
   */
  checks?: Check[];
}
/**
 * A program that the checks need, such as a database. It is ready when every `ready_` key that is given holds.
 */
export interface Service {
  /**
   * The name of the service's check and log.
   */
  name: string;
  /**
   * Starts the service. It may stay in the foreground, or detach and exit 0.
   */
  command: string;
  /**
   * The service is ready once this command exits 0.
   */
  readyCommand?: string | null;
  /**
   * The service is ready once this loopback port is open.
   */
  readyPort?: number | null;
  /**
   * The service is ready once this address answers a GET.
   */
  readyUrl?: string | null;
  /**
   * The statuses that `ready_url` may give; by default 2xx and 3xx.
   */
  readyStatus?: number[];
  /**
   * The service is ready once its output matches this.
   */
  readyPattern?: string | null;
  /**
   * The service has this long to become ready.
   */
  timeout?: string | number;
  /**
   * Stops the service, however the checks end.
   */
  stopCommand?: string | null;
  /**
   * This limits `stop_command` (by default 1m), and the wait between TERM and KILL (10s).
   */
  stopTimeout?: (string | number) | null;
  /**
   * The service's commands run in this folder of the project.
   */
  cwd?: string | null;
  /**
   * The service's commands get these variables on top of the checkpoint's.
   */
  env?: {
    [k: string]: string;
  };
}
/**
 * A further check. It has exactly one of `run`, `file`, `url` and `page`.
 */
export interface Check {
  /**
   * The name that reports and `--only` use. By default it is the command, path or address.
   */
  name?: string | null;
  /**
   * A command that must exit 0.
   */
  run?: string | null;
  /**
   * A path that must exist.
   */
  file?: string | null;
  /**
   * An address that must answer a GET.
   */
  url?: string | null;
  /**
   * An address that must load in a real browser with no script error.
   */
  page?: string | null;
  /**
   * A CSS selector that must match in the page.
   */
  selector?: string | null;
  /**
   * A known remedy, for the built-in debugger.
   */
  fix?: string | null;
  /**
   * With false, the file must be absent.
   */
  exists?: boolean;
  /**
   * Text that the file, response, rendered page or output must hold.
   */
  contains?: string[];
  /**
   * A regular expression that must match somewhere.
   */
  matches?: string | null;
  /**
   * The file must have at least this many lines.
   */
  min_lines?: number | null;
  /**
   * The file must have at least this many lines.
   */
  minLines?: number | null;
  /**
   * Accepted HTTP statuses; by default 2xx and 3xx.
   */
  status?: number[];
  /**
   * Keep trying this long.
   */
  wait?: string | number;
  /**
   * How long one try may take.
   */
  timeout?: (string | number) | null;
  /**
   * The folder in which the command runs or the file is looked for.
   */
  cwd?: string | null;
  /**
   * Variables for the command, on top of the checkpoint's.
   */
  env?: {
    [k: string]: string;
  };
}
export interface PreviousAttempt {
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
  /**
   * What it changed, cut to a readable length.
   */
  patch: string;
  /**
   * The commands that its debug plan ran.
   */
  commands: string[];
  /**
   * Remembered from another run with the same failure.
   */
  earlierRun: boolean;
}
/**
 * A knowledge item, as prompts carry it.
 */
export interface Learning {
  knowledgeId: string;
  text: string;
  trustScore: number;
}
