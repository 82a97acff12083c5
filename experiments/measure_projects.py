"""`harness check` with no settings, on public projects that were chosen before any of them was tried.

usage: python experiments/measure_projects.py CLONES RESULTS [NAME...]

CLONES is a folder with a clone of each project, as OWNER__NAME. Each result is kept as a file in RESULTS,
so a run can be stopped and started again. It runs the projects' own tests: read them first.
"""

import json
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

PROJECTS = {
    "pip": {
        "pytoolz/toolz": "568c2b8",
        "theskumar/python-dotenv": "bca6644",
        "jpadilla/pyjwt": "dcc27a9",
        "astanin/python-tabulate": "268615a",
        "dbader/schedule": "82a43db",
    },
    "uv": {"pallets/jinja": "5ef70112", "pallets/markupsafe": "1251593", "pallets-eco/blinker": "c336405"},
    "Poetry": {"Textualize/rich": "42899d8a", "litl/backoff": "d82b23c", "tmbo/questionary": "5a68c2d"},
    "npm": {
        "expressjs/express": "a3714473",
        "motdotla/dotenv": "2fc7eac",
        "JedWatson/classnames": "1a1aa12",
        "gvergnaud/ts-pattern": "2ece6ba",
    },
    "pnpm": {
        "ai/nanoid": "07a39d6",
        "vercel/ms": "4b85938",
        "unjs/ofetch": "dfbe3ca",
        "postcss/postcss": "8f378470",
    },
    "Yarn": {
        "reduxjs/redux-thunk": "184205d",
        "alexreardon/tiny-invariant": "b5587cf",
        "jquense/yup": "ff31eee",
    },
    "Bun": {
        "chenglou/pretext": "ac49b09",
        "dmmulroy/better-result": "1b3c7ec",
        "lukilabs/beautiful-mermaid": "3fcbb97",
    },
}


def check(clone, commit):
    subprocess.run(["git", "-C", clone, "checkout", "-q", commit], check=True)
    started = time.monotonic()
    done = subprocess.run(["harness", "-C", clone, "check", "--json"], capture_output=True, text=True)
    result = json.loads(done.stdout or "{}")
    return result | {"status": done.returncode, "stderr": done.stderr, "seconds": time.monotonic() - started}


def outcome(result):
    """Whoever measures must run a check that fails on the base too by hand, to see whose fault that is."""
    kinds = {finding["kind"] for finding in result.get("findings", [])}
    passed = sum(check["tests"]["passed"] for check in result.get("checks", []) if check["tests"])
    if result["status"] not in (0, 3) or "no-checks" in kinds or not passed:
        return "does not work"
    return "has failures on both sides" if "already-failing" in kinds else "works"


def summary(result):
    if "verdict" not in result:
        return " ".join(result["stderr"].split())[:300]
    counts = [
        f"{c['tests']['passed']} pass, {c['tests']['failed']} fail" for c in result["checks"] if c["tests"]
    ]
    kinds = sorted({finding["kind"] for finding in result["findings"]})
    return "; ".join([result["verdict"], *counts, *kinds])


def main(clones, results, *names):
    Path(results).mkdir(exist_ok=True)
    verdicts = []
    for tool, projects in PROJECTS.items():
        for name, commit in projects.items():
            folder = name.replace("/", "__")
            file = Path(results, f"{folder}.json")
            if names and name not in names:
                continue
            if not file.exists():
                file.write_text(json.dumps(check(Path(clones, folder), commit), indent=1))
            result = json.loads(file.read_text())
            verdicts.append(outcome(result))
            print(
                f"{tool} | {name} | {verdicts[-1]} | {result['seconds']:.0f} s | {summary(result)}",
                flush=True,
            )
    print(", ".join(f"{word}: {number}" for word, number in Counter(verdicts).items()))


if __name__ == "__main__":
    main(*sys.argv[1:])
