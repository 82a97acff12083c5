"""What a trial of a large suite costs against one of a small suite. `scripts/benchmark suites` starts it.

The agents and the check take next to no time, so all that is measured is the harness's own overhead.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HIDDEN = (
    "## Definition of Done\n\n- **D1 — it holds.**\n\n## Verify\n\n```bash\ncmp answer wanted # D1\n```\n"
)


def write_suite(root: Path, size: int) -> None:
    files = {"harness.yaml": "sandbox: required\n"}
    for number in range(size):
        problem = {
            "harness.yaml": "workspace: workspace\nreference: reference\n",
            "plans/task.md": f"Write {number} into the file `answer`.\n",
            "plans/hidden/task.md": HIDDEN,
            "plans/hidden/files/wanted": f"{number}\n",
            "workspace/answer": f"not {number}\n",
            "reference/answer": f"{number}\n",
        }
        files |= {f"suite/problem-{number}/{name}": text for name, text in problem.items()}
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def measure(root: Path, size: int, jobs: int) -> float:
    """Print a row, and return the seconds for each trial."""
    write_suite(root, size)
    argv = ["harness", "bench", "suite", "--builder", "reference,idle", "--jobs", str(jobs), "--json"]
    started = time.perf_counter()
    with subprocess.Popen(argv, cwd=root, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        output = process.stdout.read() if process.stdout else b""
        _, status, usage = os.wait4(process.pid, 0)
    seconds, trials = time.perf_counter() - started, 2 * size
    variants = [] if status else json.loads(output)["variants"]
    if [sum(trial["hidden"]["passed"] for trial in variant["trials"]) for variant in variants] != [size, 0]:
        sys.exit("`reference` did not solve every problem, or `idle` solved one")
    megabytes = usage.ru_maxrss / (1024**2 if sys.platform == "darwin" else 1024)
    print(
        f"| {size} x 2 | {jobs} | {seconds:.1f} s | {seconds / trials * 1000:.0f} ms | {megabytes:.0f} MB |",
        flush=True,
    )
    return seconds / trials


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--problems", type=int, default=500, help="in the large suite; the small one has a tenth"
    )
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    print("| Problems x variants | Jobs | Time | Each trial | Peak memory |\n|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as temporary:
        sizes = (max(1, options.problems // 10), options.problems)
        small, large = (measure(Path(temporary, f"{i}"), size, options.jobs) for i, size in enumerate(sizes))
    print(f"\nA trial of the large suite costs {large / small:.2f}x as much.")


if __name__ == "__main__":
    main()
