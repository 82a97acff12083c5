#!/usr/bin/env bash
# With no arguments: the keyless demo. With a command first: that command. With options: `harness run`.
set -euo pipefail
root=$(cd -- "$(dirname -- "${BASH_SOURCE[0]}")" && pwd)
"$root/scripts/setup"
export PATH="$root/.venv/bin:$PATH"

[ $# -gt 0 ] || exec "$root/scripts/demo"
[ -f "$root/harness/cli/$1.py" ] || set -- run "$@"
exec "$root/.venv/bin/python" -P -m harness -C "$root" "$@"
