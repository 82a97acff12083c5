#!/usr/bin/env bash
# With no arguments: the keyless demo. With a command first: that command. With options: `harness run`.
set -euo pipefail
root=$(cd -- "$(dirname -- "${BASH_SOURCE[0]}")" && pwd)
"$root/scripts/setup"
export PATH="$root/.venv/bin:$PATH"
harness() { "$root/.venv/bin/python" -P -m harness -C "$root" "$@"; }

if [ $# -gt 0 ]; then
  case $1 in
    init | plan | verify | status | run | bench | resume | report | challenge | explain | tokens | doctor) ;;
    *) set -- run "$@" ;;
  esac
  exec "$root/.venv/bin/python" -P -m harness -C "$root" "$@"
fi

echo "== 1/3 The gates of workspace/"
# Edits that are not committed yet are checked too, and nothing is written, so the tree stays clean.
if [ -n "$(git -C "$root" status --porcelain -- workspace 2>/dev/null)" ]; then
  harness verify --no-write --worktree
else
  harness verify --no-write
fi
printf '\n== 2/3 One trial: a scripted Builder and a scripted Adversary\n'
harness run --variant replay
printf '\n== 3/3 A short benchmark of scripted Builders\n'
harness bench --jobs 2
