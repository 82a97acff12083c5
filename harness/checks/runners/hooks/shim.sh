#!/bin/sh
# Stands on PATH for a program, and gives it the hooks again, as a recipe may have reset their variables.
name=${0##*/} here=${0%/*} others=
IFS=:
set -f
for folder in $PATH; do
    [ "$folder" = "$here" ] || others=$others${others:+:}$folder
done
# Outside a watched check there is nothing to do. And a version manager's shim may hand the call back to us.
if [ -z "${HARNESS_REPORT-}" ] || [ "${HARNESS_SHIM-}" = "$$ $name" ]; then
    PATH=$others
    exec "$name" "$@"
fi
if [ -x "$HARNESS_HOOKS/wrap-$name" ]; then
    for word; do
        case $word in test | t | nextest) PATH=$others; exec "$HARNESS_HOOKS/wrap-$name" launch "$@" ;; esac
    done
fi
. "$HARNESS_HOOKS/variables.sh"
export HARNESS_SHIM="$$ $name"
exec "$(PATH=$others; command -v "$name" || echo "$0")" "$@"
