#!/bin/sh
# Stands first on a check's PATH as `go`, and makes `go test` name each test and run it afresh.
# Flags do that here, since GOFLAGS would displace the project's own, and reach the `go` that a test starts.
# shellcheck disable=SC2086 # $flags is split into words
here=${0%/*}
PATH=:$PATH:
case $PATH in
*:"$here":*) PATH=${PATH%%:"$here":*}:${PATH#*:"$here":} ;;
esac
PATH=${PATH#:}
PATH=${PATH%:}
case ${1-}:${GOENV-} in
run:* | tool:*) ;; # a build tool, whose own `go test` needs the copied settings
*/greenlight-go.env) GOENV=$GREENLIGHT_GOENV ;;
esac

if [ "${1-}" = -C ] && [ "${3-}" = test ]; then
  folder=$2
  shift 3
  set -- test -C "$folder" "$@"
fi
[ "${1-}" = test ] || exec go "$@"
shift

settings=$(go env GOFLAGS)
flags=-count=1
case $settings in
*count=*) flags= ;;
esac
# A proof may ask for some of the tests, or for no more after a failure.
flags="$flags${GREENLIGHT_GO_TESTS:+ -run=^($GREENLIGHT_GO_TESTS)\$}${GREENLIGHT_STOP_EARLY:+ -failfast}"
unset GREENLIGHT_GO_TESTS GREENLIGHT_STOP_EARLY
case ${1-} in # go wants -C before any other flag
-C) folder=-C=$2 && shift 2 ;;
-C=*) folder=$1 && shift ;;
*) folder= ;;
esac

# The check's own output, where the system can name it. If ours goes elsewhere, the check may read it.
own=/proc/${GREENLIGHT_SHELL-}/fd/1
redirected=
# shellcheck disable=SC3013 # every sh has -ef
if [ -p "$own" ] && [ -w "$own" ] && ! [ "/proc/$$/fd/1" -ef "$own" ] && command -v awk >/dev/null; then
  redirected=1
fi
packages=0 measures=
for word in $settings "$@"; do
  case $word in
  -v | -v=* | --v | -test.v* | -json | --json) redirected= ;; # it asks for the long form itself
  -bench | -bench=* | -list | -list=* | -fuzz | -fuzz=*) measures=1 ;;
  -*) ;;
  . | all | */*) packages=1 ;;
  esac
done
[ -n "$redirected" ] || exec go test ${folder:+"$folder"} -v $flags "$@"
[ -z "$measures" ] || exec go test ${folder:+"$folder"} $flags "$@"

# The long form goes to the check's own output, for the names. Whoever reads ours gets the short form.
log=$here/go-$$
{
  go test ${folder:+"$folder"} -v $flags "$@"
  echo $? >"$log.status"
} | tee "$log" >"$own"
awk -v packages="$packages" -f "$here/../go-short.awk" "$log"
read -r status <"$log.status"
exit "${status:-1}"
