#!/bin/sh
# Stands first on a check's PATH as `go`, and makes `go test` name each test and run it afresh.
# Flags do that here, since GOFLAGS would displace the project's own, and reach the `go` that a test starts.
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

count=-count=1
case $(go env GOFLAGS) in
*count=*) count= ;;
esac
case ${1-} in # go wants -C before any other flag
-C) folder=$2 && shift 2 && exec go test -C "$folder" -v $count "$@" ;;
-C=*) folder=$1 && shift && exec go test "$folder" -v $count "$@" ;;
esac
exec go test -v $count "$@"
