name: harness check
description: Says whether a change fails, needs a person's review, or holds.
inputs:
  base:
    description: The commit to compare with. By default, a pull request's base or the start of a push.
    default: ""
  accept:
    description: The ids of findings to accept for this run, or `all`.
    default: ""
  args:
    description: Further options for `harness check`, such as `--deep`.
    default: ""
  working-directory:
    description: The project's folder.
    default: "."
outputs:
  verdict:
    description: "`fails`, `review` or `holds`. It is empty if the change could not be checked."
    value: ${{ steps.check.outputs.verdict }}
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with: {python-version: "3.12", update-environment: false}
    - name: Install the harness and its sandbox
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/harness"
        "$RUNNER_TEMP/harness/bin/pip" install -q -c "$GITHUB_ACTION_PATH/constraints.txt" "${GITHUB_ACTION_PATH}[toolchain]"
        if [ "$RUNNER_OS" = Linux ] && ! command -v bwrap >/dev/null; then
          sudo apt-get update -qq
          sudo apt-get install -y -qq bubblewrap
          # Ubuntu 24.04 forbids the sandbox otherwise. Older systems have no such setting.
          sudo sysctl -qew kernel.apparmor_restrict_unprivileged_userns=0
        fi
    - id: check
      name: Check the change
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        HARNESS: ${{ runner.temp }}/harness/bin/harness
        BASE: ${{ inputs.base }}
        PULL_BASE: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
        PUSH_BASE: ${{ github.ref_name == github.event.repository.default_branch && github.event.before || '' }}
        ACCEPT: ${{ inputs.accept }}
        ARGS: ${{ inputs.args }}
      run: |
        read -ra options <<<"$ARGS"
        base=${BASE:-${PULL_BASE:-$PUSH_BASE}}
        # A branch's first push has a base of zeros.
        if [ -n "${base//0/}" ]; then options+=(--base "$base"); fi
        status=0
        "$HARNESS" check --rev HEAD --accept "$ACCEPT" --summary "$GITHUB_STEP_SUMMARY" "${options[@]}" || status=$?
        verdicts=(holds fails "" review)
        echo "verdict=${verdicts[status]:-}" >>"$GITHUB_OUTPUT"
        exit "$status"
