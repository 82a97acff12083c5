#!/bin/sh
# Stands on PATH for a program that only reads the code, in a run that is for the tests alone.
[ -z "${HARNESS_TESTS_ONLY-}" ] || exit 0
PATH=$(printf %s "$PATH" | sed 's|[^:]*/hooks/readers:||g')
exec "${0##*/}" "$@"
