#!/usr/bin/env bash
# The last step of action.yml, which describes the inputs and the outputs.
set -euo pipefail
results=$(mktemp -d "$RUNNER_TEMP/greenlight.XXXXXX")
token=$(mktemp "$RUNNER_TEMP/token.XXXXXX")
trap 'rm -f "$token"' EXIT

flags=()
while read -r flag; do
  flag=${flag%$'\r'}
  [[ -z $flag ]] || flags+=("$flag")
done <<<"$INPUT_FLAGS"

default_base() {
  # A pull request is checked out as merged into its base's tip. The event's base can be older, which would bring in others' commits.
  if [[ $GITHUB_REF == refs/pull/*/merge && $GITHUB_SHA == "$(git rev-parse HEAD 2>/dev/null)" ]]; then
    echo HEAD^1
  else
    echo "$EVENT_BASE"
  fi
}

# git exits with 1 for an unknown commit, and otherwise if this folder is no repository, as it may be with --repo.
checkout_lacks() {
  git rev-parse --quiet --verify --end-of-options "$1^{commit}" &>/dev/null
  (($? == 1))
}

case $INPUT_COMMAND in
verify)
  base=${INPUT_BASE:-$(default_base)}
  command=(verify "$base..HEAD" --markdown "$GITHUB_STEP_SUMMARY" --evidence "$results/evidence.json")
  ;;
run)
  printf %s "$INPUT_TOKEN" >"$token"
  command=(run - --yes --draft-pr --ref HEAD --forge "$GITHUB_SERVER_URL=github" --git-token "$GITHUB_SERVER_URL=$token")
  ;;
*)
  echo "::error::The input command must be verify or run."
  exit 2
  ;;
esac

# What tests and models print must not be read as commands to the runner.
resume=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
echo "::stop-commands::$resume"
status=0
{ greenlight "${command[@]}" --json "${flags[@]}" <<<"${INPUT_TASK-}" >"$results/run.json"; } 2>&1 || status=$?
echo "::$resume::"

if [[ $INPUT_COMMAND == verify ]] && ((status == 2)) && checkout_lacks "$base"; then
  echo "::error::The checkout lacks the base to verify against. Give actions/checkout 'fetch-depth: 0', or set the input base."
fi

# The data folder goes with the runner, and with it the key and any work that was not pushed.
if [[ -s $results/evidence.json ]]; then
  greenlight evidence --public-key | tee "$results/public-key.pem"
fi
if [[ $INPUT_COMMAND == run ]] && ((status == 3)); then
  id=$(grep -o -m1 '"id": *"[a-z0-9]*"' "$results/run.json" | cut -d'"' -f4)
  greenlight diff "$id" >"$results/change.patch" || true # it may have stopped before any work
fi
printf 'exit-code=%s\nresults=%s\n' "$status" "$results" >>"$GITHUB_OUTPUT"

if ((status == 3)) && [[ $INPUT_FAIL_IF_PERSON_NEEDED == false ]]; then
  echo "::warning::Greenlight says that a person must look at this change."
  exit 0
fi
exit $status
