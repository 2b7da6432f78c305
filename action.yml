name: arios
description: Verify, repair and report with arios, and keep what it learns between runs.

inputs:
  command:
    description: The arios command, such as verify, review, recover, bisect, execute, work or report.
    default: verify
  target:
    description: The checkpoint, plan or backlog. For `report` with `--merge`, the folder of the jobs' reports.
    default: ""
  task:
    description: The task of `execute`. It is passed as one argument, so it may hold anyone's text.
    default: ""
  args:
    description: More options, split like a shell's words but never expanded or run.
    default: ""
  working-directory:
    description: The project.
    default: .
  artifact:
    description: The name to upload the report folder under, unique in the workflow run. Empty uploads nothing.
    default: arios-report
  knowledge-key:
    description: The cache key for what `execute` and `recover` learn. Empty caches nothing.
    default: arios-knowledge

outputs:
  status:
    description: passed, recovered, flaky, failed, invalid, blocked, error or interrupted.
    value: ${{ steps.arios.outputs.status }}
  reason:
    description: Why the run is red; empty when it is green.
    value: ${{ steps.arios.outputs.reason }}
  exit-code:
    description: The exit code of arios.
    value: ${{ steps.arios.outputs.exit-code }}
  run-id:
    description: The run's id, which `arios report` and `arios apply` take in a later step.
    value: ${{ steps.arios.outputs.run-id }}
  verified:
    description: true if a checkpoint passed after the last step, and nothing needs review.
    value: ${{ steps.arios.outputs.verified }}
  needs-review:
    description: true if the checks pass, but a person should look at the places that the report names.
    value: ${{ steps.arios.outputs.needs-review }}
  report:
    description: The path of report.json.
    value: ${{ steps.arios.outputs.report }}
  report-dir:
    description: The report folder, with report.md, junit.xml, logs and patches.
    value: ${{ steps.arios.outputs.report-dir }}

# Inputs reach the scripts only through `env`, so no input can become shell code.
runs:
  using: composite
  steps:
    - name: Find Python 3.11 or newer
      id: installed
      shell: bash
      working-directory: ${{ runner.temp }}
      run: |
        # Debian and Ubuntu ship a Python that can't make an environment, which is why ensurepip is asked for.
        usable='import ensurepip, sys, venv; assert sys.version_info >= (3, 11); print(sys.executable)'
        for name in python3 python3.14 python3.13 python3.12 python3.11 python; do
          if path=$("$name" -I -c "$usable" 2>/dev/null); then
            echo "python-path=$path" >> "$GITHUB_OUTPUT"
            break
          fi
        done

    # The project's checks must keep the project's Python, so this one stays off PATH.
    - id: downloaded
      if: steps.installed.outputs.python-path == ''
      uses: actions/setup-python@v5
      with:
        python-version: "3.12"
        update-environment: false

    - name: Install arios
      shell: bash
      env:
        INSTALLED: ${{ steps.installed.outputs.python-path }}
        DOWNLOADED: ${{ steps.downloaded.outputs.python-path }}
      run: |
        home="$RUNNER_TEMP/arios"
        python="${INSTALLED:-$DOWNLOADED}"
        # The downloaded Python finds its own library only where a hosted runner keeps it, and not in a container.
        prelude=""
        if ! "$python" -I -c "" 2>/dev/null; then
          printf -v library %q "${python%/bin/*}/lib"
          prelude="export LD_LIBRARY_PATH=\${LD_LIBRARY_PATH:+\$LD_LIBRARY_PATH:}$library"
        fi
        launcher() {
          printf '#!/usr/bin/env bash\n%s\nexec %q "$@"\n' "$prelude" "$2" > "$1"
          chmod +x "$1"
        }
        if [ ! -x "$home/bin/arios" ]; then
          mkdir -p "$home/bin"
          launcher "$home/python" "$python"
          "$home/python" -I -m venv "$home/venv"
          launcher "$home/python" "$home/venv/bin/python"
          "$home/python" -I -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"
          launcher "$home/bin/arios" "$home/venv/bin/arios"
        fi
        echo "$home/bin" >> "$GITHUB_PATH"
        rm -f "$RUNNER_TEMP/arios-knowledge.json"

    - id: cache
      if: inputs.knowledge-key != '' && (inputs.command == 'execute' || inputs.command == 'recover')
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/arios-knowledge.json
        key: ${{ inputs.knowledge-key }}--${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: ${{ inputs.knowledge-key }}--

    - name: Import what was learned
      if: steps.cache.outputs.cache-matched-key != ''
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: |
        arios knowledge import --trust "$RUNNER_TEMP/arios-knowledge.json" ||
          echo "::warning title=arios::The cached knowledge could not be read, so this run starts without it."

    - name: Run arios
      id: arios
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        ACTION_COMMAND: ${{ inputs.command }}
        ACTION_TARGET: ${{ inputs.target }}
        ACTION_TASK: ${{ inputs.task }}
        ACTION_ARGS: ${{ inputs.args }}
      run: |
        exec "$RUNNER_TEMP/arios/python" -I - <<'PYTHON'
        import os, shlex, sys

        command, target, task, args = (os.environ.pop(f"ACTION_{name}") for name in ("COMMAND", "TARGET", "TASK", "ARGS"))
        try:
            options = shlex.split(args)
        except ValueError as error:
            sys.exit(f"arios: the `args` input can't be split into words ({error}); check its quotes")
        if task and not target:
            sys.exit("arios: the `task` input needs a plan; set `target`")
        os.execvp("arios", ["arios", command, *options, "--", *filter(None, [target, task])])
        PYTHON

    - name: Export what was learned
      id: export
      if: always() && steps.cache.outcome == 'success' && steps.arios.outputs.report != ''
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: arios knowledge export -o "$RUNNER_TEMP/arios-knowledge.json"

    - if: always() && steps.export.outcome == 'success'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/arios-knowledge.json
        key: ${{ steps.cache.outputs.cache-primary-key }}

    - name: Add the HTML page
      if: always() && inputs.artifact != '' && steps.arios.outputs.report != ''
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        RUN_ID: ${{ steps.arios.outputs.run-id }}
        REPORT_DIR: ${{ steps.arios.outputs.report-dir }}
      run: arios report "$RUN_ID" -o "$REPORT_DIR/report.html"

    - if: always() && inputs.artifact != '' && steps.arios.outputs.report != ''
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact }}
        path: ${{ steps.arios.outputs.report-dir }}
        include-hidden-files: true
