"""Runs a command beside the scripted server. It is started inside a loopback-only network namespace.

Reads {"scripts", "argv", "cwd"} on stdin, and prints how the command ended and what the server saw.
"""

import json
import subprocess
import sys
import threading
from pathlib import Path

from tests.real_agents.server import ModelServer


def main():
    if Path("/proc/net/route").read_text().splitlines()[1:]:
        sys.exit("refusing to start an agent where the network has a way out")
    job = json.load(sys.stdin)
    server = ModelServer(job["scripts"])
    threading.Thread(target=server.serve_forever, daemon=True).start()
    done = subprocess.run(
        job["argv"], cwd=job["cwd"], stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
    )
    ended = {"status": done.returncode, "stdout": done.stdout, "stderr": done.stderr}
    json.dump({**ended, "requests": server.log, "unused": server.scripts}, sys.stdout)


if __name__ == "__main__":
    main()
