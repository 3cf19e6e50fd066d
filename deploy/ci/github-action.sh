#!/usr/bin/env bash
# The last step of action.yml, which describes the inputs and the outputs.
set -euo pipefail
results=$(mktemp -d "$RUNNER_TEMP/greenlight.XXXXXX")

flags=()
while read -r flag; do
  flag=${flag%$'\r'}
  [[ -z $flag ]] || flags+=("$flag")
done <<<"$INPUT_FLAGS"

verify() {
  greenlight verify "$INPUT_BASE..HEAD" --json --markdown "$GITHUB_STEP_SUMMARY" --evidence "$results/evidence.json" "${flags[@]}"
}

run() {
  printf %s "$INPUT_TOKEN" >"$results/token"
  greenlight run - --json --yes --draft-pr --ref HEAD \
    --forge "$GITHUB_SERVER_URL=github" --git-token "$GITHUB_SERVER_URL=$results/token" "${flags[@]}" <<<"$INPUT_TASK"
}

if [[ $INPUT_COMMAND != verify && $INPUT_COMMAND != run ]]; then
  echo "::error::The input command must be verify or run."
  exit 2
fi

# What tests and models print must not be read as commands to the runner.
resume=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
echo "::stop-commands::$resume"
status=0
"$INPUT_COMMAND" 2>&1 >"$results/run.json" || status=$?
echo "::$resume::"
rm -f "$results/token"

{
  echo "exit-code=$status"
  [[ ! -s $results/run.json ]] || echo "run-file=$results/run.json"
  [[ ! -s $results/evidence.json ]] || echo "evidence-file=$results/evidence.json"
} >>"$GITHUB_OUTPUT"

if ((status == 3)) && [[ $INPUT_FAIL_IF_PERSON_NEEDED == false ]]; then
  echo "::warning::Greenlight says that a person must look at this change."
  exit 0
fi
exit $status
