"""Measure `harness tokens` on made-up transcripts: its peak memory and time, and whether it counts right.

usage: scripts/benchmark tokens [MEGABYTES [CASE...]]
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def claude(number: int, text: str) -> dict[str, object]:
    usage = {"input_tokens": 2, "output_tokens": 1}
    reply = {"id": f"msg_{number * 0x9E3779B97F4A7C15 % 2**96:024x}", "model": "m", "usage": usage}
    return {"type": "assistant", "message": reply | ({"content": text} if text else {})}


def mini(number: int, text: str) -> dict[str, object]:
    response = {"model": "m", "usage": {"prompt_tokens": 2, "completion_tokens": 1}}
    return {"role": "assistant", "content": text, "extra": {"response": response, "timestamp": number + 1}}


# name: agent, record, characters of text in each, and what opens, separates and closes the records
CASES = {
    "typical": ("claude", claude, 2000, "", "\n", "\n"),
    "many-ids": ("claude", claude, 0, "", "\n", "\n"),
    "long-lines": ("claude", claude, 45_000_000, "", "\n", "\n"),
    "one-document": ("mini-swe-agent", mini, 2000, '{"messages": [', ",", ', {"role": "exit"}]}'),
}


def measure(name: str, size: int, file: Path) -> None:
    agent, record, length, opening, separator, closing = CASES[name]
    replies = written = 0
    with file.open("w") as out:
        while written < size:
            before, _, after = json.dumps(record(replies, "@" * bool(length))).partition("@")
            written += out.write((separator if replies else opening) + before)
            # In pieces, because a child's peak starts from its parent's.
            for start in range(0, length, 1 << 20):
                written += out.write("x" * min(1 << 20, length - start))
            written += out.write(after)
            replies += 1
        out.write(closing)
    started = time.monotonic()
    command = [sys.executable, "-m", "harness", "tokens", str(file), "--agent", agent, "--json"]
    process = subprocess.Popen(command, stdout=subprocess.PIPE)
    used = os.wait4(process.pid, 0)[2]
    seconds = time.monotonic() - started
    tokens = json.loads(process.communicate()[0])["tokens"]
    if tokens != {"input": 2 * replies, "cache_read": 0, "cache_write": 0, "output": replies}:
        sys.exit(f"{name}: {replies} replies were counted as {tokens}")
    peak = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    print(f"{name}: {written / 1e6:.0f} MB, {replies:,} replies, peak {peak:.0f} MB, {seconds:.1f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for case in sys.argv[2:] or CASES:
            measure(case, int(sys.argv[1] if sys.argv[1:] else 500) * 10**6, Path(folder, "transcript"))
