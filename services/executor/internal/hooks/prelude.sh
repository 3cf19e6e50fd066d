# shellcheck shell=sh
# The check's shell reads this first, with GREENLIGHT_HOOKS set to the folder that it is in.
if command -v go >/dev/null 2>&1; then
  PATH=$GREENLIGHT_HOOKS/bin:$PATH
  export GREENLIGHT_SHELL=$$
fi

# A `go` that is called by its full path gets a copy of its settings, with one flag more.
greenlight_go_settings() {
  settings=${GOENV:-${XDG_CONFIG_HOME:-$HOME/.config}/go/env}
  if [ -z "${GOENV-}" ] && [ -d "$HOME/Library/Application Support/go" ]; then
    settings="$HOME/Library/Application Support/go/env"
  fi
  flags=
  if [ -f "$settings" ]; then
    while IFS= read -r line || [ -n "$line" ]; do
      case $line in
      GOFLAGS=*) flags=${line#GOFLAGS=} ;;
      *) printf '%s\n' "$line" ;;
      esac
    done <"$settings"
  fi
  printf 'GOFLAGS=-count=1 %s -test.v\n' "$flags"
}
(greenlight_go_settings >"$GREENLIGHT_HOOKS/greenlight-go.env")
export GREENLIGHT_GOENV="${GOENV-}" GOENV="$GREENLIGHT_HOOKS/greenlight-go.env"
