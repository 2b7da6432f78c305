// Generated from `arios schema plan` by `npm run types`. Don't edit.

/**
 * Phases of steps, each verified against checkpoints.
 *
 * Top-level `steps`, `checkpoint` and `recover` are short for one phase. A plan may also hold any key of
 * arios.toml.
 */
export interface Plan {
  /**
   * The agent for agent steps and debugging. The default calls no model, so nothing is spent unasked.
   */
  agent?: string;
  /**
   * Agents of your own, by name.
   */
  agents?: {
    [k: string]: AgentConfig;
  };
  /**
   * A git revision. Failures that also occur there don't count.
   */
  base?: string | null;
  /**
   * Checkpoints that no agent is shown. Keep their files outside the project.
   */
  hidden?: string | string[];
  /**
   * A read-only agent that looks over the final patch.
   */
  reviewer?: string | null;
  /**
   * A command that runs once, however the run ends. It gets the status in `ARIOS_STATUS`, the path of report.json in `ARIOS_REPORT`, and the Markdown report on stdin. If it fails or takes over a minute, the report gains a warning and keeps its exit code.
   */
  notify?: string | null;
  /**
   * Have `execute` and `recover` work in a copy of the tree.
   */
  isolate?: boolean;
  /**
   * Run agents, checks and steps under bubblewrap, which limits their writes.
   */
  sandbox?: boolean;
  /**
   * Commands in the sandbox may also write to these folders.
   */
  sandbox_writable?: string | string[];
  /**
   * Commands in the sandbox may also write to these folders.
   */
  sandboxWritable?: string | string[];
  recovery?: RecoverySettings;
  policy?: ExecutionPolicy;
  budget?: Budget;
  retention?: Retention;
  work?: WorkSettings;
  /**
   * The name under which runs of the plan are listed.
   */
  name?: string | number;
  /**
   * What the plan is for.
   */
  description?: string | null;
  /**
   * The task to use if the command line gives none.
   */
  task?: string | null;
  /**
   * Default values for `--var`.
   */
  vars?: {
    [k: string]: string | number | boolean;
  };
  /**
   * The phases, which run in order.
   */
  phases?: Phase[];
  /**
   * The PLAN.md files that it was imported from. arios sets this.
   */
  parts?: PlanPart[];
  /**
   * What arios noticed while it loaded the plan. arios sets this.
   */
  warnings?: string[];
  /**
   * For editors; arios skips it.
   */
  $schema?: string;
  /**
   * The steps, which run one at a time.
   */
  steps?: Step[];
  /**
   * What is verified after the steps: a checkpoint's name, an inline table, or a list of them.
   */
  checkpoint?: string | CheckpointConfig | (string | CheckpointConfig)[];
  /**
   * With false, a red checkpoint is never repaired, and no experiment runs its commands again.
   */
  recover?: boolean;
}
/**
 * A named agent. With none of `use`, `command` and `acp` it is a role, played by the run's agent.
 */
export interface AgentConfig {
  /**
   * The preset, or the other named agent, that this one builds on.
   */
  use?: string | null;
  /**
   * This command starts a program that reads the prompt.
   */
  command?: string | null;
  /**
   * This command starts an agent that speaks the Agent Client Protocol. It needs the extra `acp`.
   */
  acp?: string | null;
  /**
   * The model to use. A `command` finds it in $ARIOS_MODEL.
   */
  model?: string | null;
  /**
   * These arguments follow those that arios passes.
   */
  args?: string | string[];
  /**
   * These variables are added to the agent's environment.
   */
  env?: {
    [k: string]: string | number | boolean;
  };
  /**
   * This template is put before every request.
   */
  prompt?: string | null;
  /**
   * One call may take this long, by default 20 minutes.
   */
  timeout?: (string | number) | null;
  /**
   * The agent may not edit, and whatever it changes is discarded.
   */
  read_only?: boolean;
  /**
   * The agent may not edit, and whatever it changes is discarded.
   */
  readOnly?: boolean;
}
/**
 * How a red checkpoint is repaired.
 */
export interface RecoverySettings {
  /**
   * How many attempts each checkpoint gets in one run, even if a loop passes it again. With 0, arios reruns what failed, records what it learned and ends as `check_failed`.
   */
  max_attempts?: number;
  /**
   * How many attempts each checkpoint gets in one run, even if a loop passes it again. With 0, arios reruns what failed, records what it learned and ends as `check_failed`.
   */
  maxAttempts?: number;
  /**
   * The debug agents, which are tried in order. By default it is the run's agent alone.
   */
  agent?: string | string[];
  /**
   * How often what failed runs again unchanged, to tell a flake from a fault. With 0, a test that newly fails after an attempt is not run again either.
   */
  reruns?: number;
  /**
   * Replay fixes that were verified for the same failure.
   */
  memory?: boolean;
  /**
   * How long recovery may search for the change that caused a failure. By default it is the larger of a minute and three times the checkpoint's duration, and 0 turns the search off.
   */
  bisect_time?: (string | number) | null;
  /**
   * How long recovery may search for the change that caused a failure. By default it is the larger of a minute and three times the checkpoint's duration, and 0 turns the search off.
   */
  bisectTime?: (string | number) | null;
  /**
   * Take back the hunks that caused the failure, before any other repair.
   */
  revert?: boolean;
  /**
   * The word that starts the message of `--commit`.
   */
  commit_prefix?: string;
  /**
   * The word that starts the message of `--commit`.
   */
  commitPrefix?: string;
}
/**
 * How a failing step is treated. By default it is neither retried nor undone.
 */
export interface ExecutionPolicy {
  /**
   * How often a step is retried after its first try.
   */
  max_retries_per_step?: number;
  /**
   * How often a step is retried after its first try.
   */
  maxRetriesPerStep?: number;
  /**
   * The pause before a retry.
   */
  retry_delay_seconds?: string | number;
  /**
   * The pause before a retry.
   */
  retryDelaySeconds?: string | number;
  /**
   * Each pause is this many times the last, up to an hour.
   */
  retry_backoff?: number;
  /**
   * Each pause is this many times the last, up to an hour.
   */
  retryBackoff?: number;
  /**
   * When the run ends red, undo its steps in reverse and return the tree to the run's start. Each step is then `undone`, `failed` or, if it has no `undo`, `skipped`. A failed undo stops none of the others, and makes `rollbackSuccess` false.
   */
  rollback_on_failure?: boolean;
  /**
   * When the run ends red, undo its steps in reverse and return the tree to the run's start. Each step is then `undone`, `failed` or, if it has no `undo`, `skipped`. A failed undo stops none of the others, and makes `rollbackSuccess` false.
   */
  rollbackOnFailure?: boolean;
}
/**
 * Limits for the whole run. They are counted from the journal, so a crash refills nothing.
 */
export interface Budget {
  /**
   * How many debug attempts and `on_failure` loops there may be together. In `arios work` it counts for each task.
   */
  max_recoveries?: number;
  /**
   * How many debug attempts and `on_failure` loops there may be together. In `arios work` it counts for each task.
   */
  maxRecoveries?: number;
  /**
   * How long the run may be active, not counting time in which it was dead or blocked. It stops work in flight, but undo commands and `always` steps still run.
   */
  max_time?: (string | number) | null;
  /**
   * How long the run may be active, not counting time in which it was dead or blocked. It stops work in flight, but undo commands and `always` steps still run.
   */
  maxTime?: (string | number) | null;
  /**
   * How many dollars the agents may report. The last call may overshoot it, and it can't limit an agent that reports no cost.
   */
  max_cost_usd?: number | null;
  /**
   * How many dollars the agents may report. The last call may overshoot it, and it can't limit an agent that reports no cost.
   */
  maxCostUsd?: number | null;
}
/**
 * What is kept of old runs.
 */
export interface Retention {
  /**
   * How many ended runs keep their logs and snapshots; 0 keeps all. Runs of `verify` and `review` are counted apart, and the tasks of `work` go with their run. A killed, interrupted or blocked run is never pruned. A pruned run keeps its report and patches, but can't be resumed.
   */
  keep_runs?: number;
  /**
   * How many ended runs keep their logs and snapshots; 0 keeps all. Runs of `verify` and `review` are counted apart, and the tasks of `work` go with their run. A killed, interrupted or blocked run is never pruned. A pruned run keeps its report and patches, but can't be resumed.
   */
  keepRuns?: number;
}
/**
 * The settings of `arios work`.
 */
export interface WorkSettings {
  /**
   * How many agents work at once.
   */
  jobs?: number;
  /**
   * The branch on which tasks land, by default `arios/RUN_ID`. An existing branch is continued.
   */
  branch?: string | null;
  /**
   * The checkpoint that judges each task.
   */
  checkpoint?: string;
  /**
   * Make one task of the items under each heading.
   */
  by_section?: boolean;
  /**
   * Make one task of the items under each heading.
   */
  bySection?: boolean;
  /**
   * Tasks go to workers through the Temporal server at this HOST:PORT.
   */
  temporal?: string | null;
  /**
   * Workers take tasks from this queue.
   */
  queue?: string;
  /**
   * Commits and logs travel through this git remote.
   */
  remote?: string;
  /**
   * A worker that is silent for this long loses its task.
   */
  worker_timeout?: string | number;
  /**
   * A worker that is silent for this long loses its task.
   */
  workerTimeout?: string | number;
}
/**
 * Steps that run in order, and the checkpoints that judge them.
 */
export interface Phase {
  /**
   * The phase's name, which is `phase-N` by default.
   */
  id?: string | number;
  /**
   * What the phase is for.
   */
  description?: string | null;
  /**
   * The steps, which run one at a time.
   */
  steps?: Step[];
  /**
   * What is verified after the steps: a checkpoint's name, an inline table, or a list of them.
   */
  checkpoint?: string | CheckpointConfig | (string | CheckpointConfig)[];
  /**
   * With false, a red checkpoint is never repaired, and no experiment runs its commands again.
   */
  recover?: boolean;
  /**
   * Globs. If no file matches once the steps are done, the checkpoints don't run, and are listed as unverified.
   */
  verify_if_exists?: string | string[];
  /**
   * Globs. If no file matches once the steps are done, the checkpoints don't run, and are listed as unverified.
   */
  verifyIfExists?: string | string[];
  /**
   * Claims that no check covers. The report lists them.
   */
  unverified?: string[];
}
/**
 * One step of a plan. It has exactly one of `run`, `agent`, `tool` and `approve`.
 */
export interface Step {
  /**
   * The step's name, which is `step-N` by default. It must be unique, have no `/` or control character, and be at most 200 bytes long.
   */
  id?: string | number;
  /**
   * What the step is for. Reports show it.
   */
  description?: string | null;
  /**
   * A shell command, whose stdout and stderr together are the step's output. It is never a template. It gets `ARIOS_TASK`, `ARIOS_VAR_<NAME>`, `ARIOS_FEEDBACK`, `ARIOS_RUN_ID` and `ARIOS_OUTPUTS`, a folder with each finished step's output in a file named by its id. Of an output over 4 MiB, the start and the end are kept.
   */
  run?: string | null | boolean;
  /**
   * A preset, a named agent, or "default" for the run's agent. Its final text is the step's output. A plan with such a step is blocked before anything runs if the agent is missing or is `builtin`.
   */
  agent?: string | null;
  /**
   * A template of what the agent is asked. It may use `task`, `feedback`, `error`, each variable as `NAME` or `vars.NAME`, `step_outputs.ID` or `step_outputs["10.1"]`, and the names that `on_failure` sets.
   */
  input?: string | null;
  /**
   * `shell`, `filesystem`, `system`, or a tool of your own.
   */
  tool?: string | null;
  /**
   * What the tool is to do. `shell` has `execute_command(command)`, and `system` has `get_status()` and `get_info()`. `filesystem` has `read_file(path)`, `list_directory(path)`, `write_file(path, content)`, `replace_in_file(path, old, new)`, `delete_file(path)` and `apply_patch(patch)`. These undo themselves, and stay inside the project and out of `.git`. `old` must occur exactly once. With `relative_to = "repository"`, `apply_patch` takes a patch of a whole monorepo.
   */
  operation?: string | null;
  /**
   * The operation's arguments. Those of the built-in tools are always text. For your own tools, an unquoted YAML value that JSON would read as a number, a boolean or null becomes one.
   */
  arguments?: {
    [k: string]: unknown;
  };
  /**
   * A question for a person, whose answer is the step's output. A refusal fails the step.
   */
  approve?: string | null;
  /**
   * Let `--defer-approvals` move this approval to the end of the run. Other approvals never move, since they guard what follows them.
   */
  deferrable?: boolean;
  /**
   * Ask for an answer in words, and not for yes or no.
   */
  asks_for_text?: boolean;
  /**
   * Ask for an answer in words, and not for yes or no.
   */
  asksForText?: boolean;
  /**
   * How long one try may take. The default is 10 minutes, and 20 for an agent.
   */
  timeout?: (string | number) | null;
  /**
   * The folder to run in, relative to the project.
   */
  cwd?: string | null;
  /**
   * Variables to add to the step's environment.
   */
  env?: {
    [k: string]: string | number | boolean;
  };
  /**
   * How often to retry this step, in place of the policy's `max_retries_per_step`.
   */
  retries?: number | null;
  /**
   * Retry only after these exit codes.
   */
  retry_on_exit?: number | number[];
  /**
   * Retry only after these exit codes.
   */
  retryOnExit?: number | number[];
  /**
   * A command that takes the step back, which `rollback_on_failure` runs.
   */
  undo?: string | null | boolean;
  /**
   * A marker that must start a line of the output, as whole words and whatever its case or Markdown. `NOT VERIFIED` does not meet `VERIFIED`. The `diagnosis` of a JSON reply counts as output. A marker only routes the run, and verifies nothing.
   */
  expects?: string | null | number;
  /**
   * What happens when the step's retries are spent. By default the run fails.
   */
  on_failure?: OnFailure | null;
  /**
   * What happens when the step's retries are spent. By default the run fails.
   */
  onFailure?: OnFailure | null;
  /**
   * The id of the knowledge item that this step follows.
   */
  kb_source?: string | null;
  /**
   * The id of the knowledge item that this step follows.
   */
  kbSource?: string | null;
  /**
   * Run this step after a failure or a signal too. A second signal cuts it short.
   */
  always?: boolean;
  /**
   * Let the daemons that the step starts live until the run ends. A resumed run warns that they are gone, and `--from` this step starts them again.
   */
  keep_running?: boolean;
  /**
   * Let the daemons that the step starts live until the run ends. A resumed run warns that they are gone, and `--from` this step starts them again.
   */
  keepRunning?: boolean;
  /**
   * With false, `arios resume` asks before it runs the step a second time.
   */
  rerun?: boolean;
  /**
   * Globs of existing tests and configuration that this agent step, and the repairs of its work, may change.
   */
  may_edit?: string | string[];
  /**
   * Globs of existing tests and configuration that this agent step, and the repairs of its work, may change.
   */
  mayEdit?: string | string[];
  /**
   * Run its command without the sandbox, as a commit needs.
   */
  outside_sandbox?: boolean;
  /**
   * Run its command without the sandbox, as a commit needs.
   */
  outsideSandbox?: boolean;
  /**
   * Run the command on a terminal.
   */
  pty?: boolean;
  /**
   * Prompts to answer on that terminal.
   */
  answers?: Answer[];
  /**
   * The file that the step came from. arios sets this.
   */
  source?: string | null;
}
/**
 * What happens when a step has failed and its retries are spent.
 *
 * The feedback reaches the step that runs next as `{{feedback}}` and `ARIOS_FEEDBACK`. It is added to an agent's
 * prompt even if `input` leaves it out.
 */
export interface OnFailure {
  /**
   * `stop` fails the run. `retry` runs the step again with feedback, and sets the template names `ID_feedback` and `ID_previous_error`. `loop_back` runs the steps and checkpoints from `to_step` on again, and sets `TARGET_loopback_feedback` and `TARGET_failed_at`. `escalate` hands the step to `escalate_to` from then on. With `llm_decide`, a read-only agent chooses to retry, loop back or stop, and `ID_llm_feedback` or `TARGET_llm_loopback_feedback` is set too.
   */
  action?: "stop" | "retry" | "loop_back" | "escalate" | "llm_decide";
  /**
   * The id of the earlier step that `loop_back` returns to.
   */
  to_step?: string | null | number;
  /**
   * The id of the earlier step that `loop_back` returns to.
   */
  toStep?: string | null | number;
  /**
   * The agent that takes over an agent step. With "human", any kind of step blocks the run until `arios resume --approve ID`.
   */
  escalate_to?: string | null;
  /**
   * The agent that takes over an agent step. With "human", any kind of step blocks the run until `arios resume --approve ID`.
   */
  escalateTo?: string | null;
  /**
   * How often the action may be taken for this step in the whole run. Each loop also draws on the budget, and retries start afresh on each visit.
   */
  max_loops?: number;
  /**
   * How often the action may be taken for this step in the whole run. Each loop also draws on the budget, and retries start afresh on each visit.
   */
  maxLoops?: number;
  /**
   * A template for the feedback. The default is `{{error}}`, which is why the step failed and its output. `{{loop_count}}` is the number of the loop that starts.
   */
  feedback_template?: string | null;
  /**
   * A template for the feedback. The default is `{{error}}`, which is why the step failed and its output. `{{loop_count}}` is the number of the loop that starts.
   */
  feedbackTemplate?: string | null;
  /**
   * Ask an agent as `llm_decide` does, but take `action` if it gives no usable answer. The run's agent is asked. If that is `builtin`, the first other agent in `recovery.agent` is, or else that of the latest agent step.
   */
  use_llm_analysis?: boolean;
  /**
   * Ask an agent as `llm_decide` does, but take `action` if it gives no usable answer. The run's agent is asked. If that is `builtin`, the first other agent in `recovery.agent` is, or else that of the latest agent step.
   */
  useLlmAnalysis?: boolean;
}
/**
 * What to type when a command prompts for input.
 */
export interface Answer {
  /**
   * A regular expression that matches the prompt.
   */
  expect: string;
  /**
   * The line to type.
   */
  send: string | number | boolean;
}
/**
 * Commands and checks, run in the order setup, build, lint, services, start, test, then `checks`.
 */
export interface CheckpointConfig {
  /**
   * The name that an inline checkpoint has in reports.
   */
  name?: string | null | number;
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
  start_ready_status?: number | number[];
  /**
   * Accepted HTTP statuses; by default 2xx and 3xx.
   */
  startReadyStatus?: number | number[];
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
  junit?: string | string[];
  /**
   * Globs of paths that no repair may touch.
   */
  protect?: string | string[];
  /**
   * Globs of tests or configuration that a repair may edit.
   */
  unprotect?: string | string[];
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
    [k: string]: string | number | boolean;
  };
  /**
   * Every command gets the variables of these files, with `env` on top.
   */
  env_file?: string | string[];
  /**
   * Every command gets the variables of these files, with `env` on top.
   */
  envFile?: string | string[];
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
  name: string | number;
  /**
   * Starts the service. It may stay in the foreground, or detach and exit 0.
   */
  command: string;
  /**
   * The service is ready once this command exits 0.
   */
  ready_command?: string | null;
  /**
   * The service is ready once this command exits 0.
   */
  readyCommand?: string | null;
  /**
   * The service is ready once this loopback port is open.
   */
  ready_port?: number | null;
  /**
   * The service is ready once this loopback port is open.
   */
  readyPort?: number | null;
  /**
   * The service is ready once this address answers a GET.
   */
  ready_url?: string | null;
  /**
   * The service is ready once this address answers a GET.
   */
  readyUrl?: string | null;
  /**
   * The statuses that `ready_url` may give; by default 2xx and 3xx.
   */
  ready_status?: number | number[];
  /**
   * The statuses that `ready_url` may give; by default 2xx and 3xx.
   */
  readyStatus?: number | number[];
  /**
   * The service is ready once its output matches this.
   */
  ready_pattern?: string | null;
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
  stop_command?: string | null;
  /**
   * Stops the service, however the checks end.
   */
  stopCommand?: string | null;
  /**
   * This limits `stop_command` (by default 1m), and the wait between TERM and KILL (10s).
   */
  stop_timeout?: (string | number) | null;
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
    [k: string]: string | number | boolean;
  };
}
/**
 * A further check. It has exactly one of `run`, `file`, `url` and `page`.
 */
export interface Check {
  /**
   * The name that reports and `--only` use. By default it is the command, path or address.
   */
  name?: string | null | number;
  /**
   * A command that must exit 0.
   */
  run?: string | null | boolean;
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
  contains?: string | string[] | number;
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
  status?: number | number[];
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
    [k: string]: string | number | boolean;
  };
}
/**
 * One PLAN.md file among those that a plan was imported from.
 */
export interface PlanPart {
  id: string | number;
  source: string;
  wave: number;
  /**
   * The phases that hold its tasks and `must_haves`.
   */
  phases: string[];
  /**
   * The phase that verifies `default` after its wave.
   */
  wave_phase?: string | null;
  /**
   * The phase that verifies `default` after its wave.
   */
  wavePhase?: string | null;
  /**
   * Its SUMMARY.md; set only when a folder was loaded.
   */
  summary?: string | null;
}
