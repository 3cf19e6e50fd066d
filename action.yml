name: Greenlight
description: Gives a verdict on a pull request's commits, or carries out a task and opens a pull request.
branding: {icon: check-circle, color: green}

inputs:
  command:
    description: verify or run
    default: verify
  base:
    description: For verify, the older end of the range. The default is the base of the pull request, or the commit before the push.
  task:
    description: For run, what to do.
  flags:
    description: More flags for the command, one on each line, such as `--check=pytest -q`. No shell reads them.
  token:
    description: For run, the token that pushes the branch and opens the pull request.
    default: ${{ github.token }}
  fail-if-person-needed:
    description: Whether the step fails on exit code 3, which means that a person must look.
    default: "true"

outputs:
  exit-code:
    description: The command's exit code.
    value: ${{ steps.greenlight.outputs.exit-code }}
  results:
    description: >-
      A folder with run.json. After verify it has evidence.json and public-key.pem, unless the change failed.
      After a run that needs a person it has change.patch.
    value: ${{ steps.greenlight.outputs.results }}

runs:
  using: composite
  steps:
    - uses: actions/setup-go@v5
      with:
        go-version: "1.26"
        cache: false
    - name: Build Greenlight
      shell: bash
      run: make -C "$GITHUB_ACTION_PATH" install PREFIX="$RUNNER_TEMP/greenlight"
    # The inputs go through variables, so that none is ever part of a script.
    - name: Run Greenlight
      id: greenlight
      shell: bash
      env:
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_BASE: ${{ inputs.base }}
        EVENT_BASE: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha || github.event.before }}
        INPUT_TASK: ${{ inputs.task }}
        INPUT_FLAGS: ${{ inputs.flags }}
        INPUT_TOKEN: ${{ inputs.token }}
        INPUT_FAIL_IF_PERSON_NEEDED: ${{ inputs.fail-if-person-needed }}
      run: PATH="$RUNNER_TEMP/greenlight/bin:$PATH" "$GITHUB_ACTION_PATH/deploy/ci/github-action.sh"
