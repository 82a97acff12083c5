"""Plays one prompt through a real CLI in a project that has the hook, as its user would start it.

It runs inside the loopback-only namespace. The adapter only supplies the settings for the scripted server.
"""

import json
import os
import subprocess
import sys
import urllib.request
from pathlib import Path

import msgspec

from harness.agents import registry
from harness.agents.base import Turn
from harness.config import AgentSettings

OPENCODE = "http://127.0.0.1:8766"


def ask_opencode(path, body=None):
    data = body and json.dumps(body).encode()
    request = urllib.request.Request(OPENCODE + path, data, {"content-type": "application/json"})
    return urllib.request.urlopen(request, timeout=120 if body else 10)


def play_opencode(launch, env, model):
    """Only its server, which the terminal interface also uses, waits for a plug-in."""
    for folder in (Path(".opencode"), Path(env["HOME"], ".config/opencode")):
        # Otherwise it spends over a minute on trying to fetch a package for plug-ins.
        (folder / "node_modules").mkdir(parents=True, exist_ok=True)
        needs = {"dependencies": {"@opencode-ai/plugin": "*"}}
        (folder / "package.json").write_text(json.dumps(needs))
        (folder / "package-lock.json").write_text(json.dumps({"packages": {"": needs}}))
    command = [launch.argv[0], "serve", "--hostname", "127.0.0.1", "--port", OPENCODE.rpartition(":")[2]]
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as server:
        try:
            next(line for line in server.stdout if "listening" in line)
            session = json.load(ask_opencode("/session", {"title": "A test"}))["id"]
            events = urllib.request.urlopen(f"{OPENCODE}/event", timeout=120)
            parts = [{"type": "text", "text": launch.stdin}]
            ask_opencode(f"/session/{session}/prompt_async", {"parts": parts, "model": model})
            for line in events:
                if b"toast" in line:
                    print(line.decode())
                    if b"sent the agent back" not in line:
                        break
        finally:
            server.kill()


def play_opencode_2(launch, env, model):
    """It reads the settings of version 1. What the user is told is in the session, which it can print."""
    common = {"env": env, "stdin": subprocess.DEVNULL, "check": True}
    run = ["opencode2", "run", "--standalone", "--auto", "--title", "A test", "--session", "ses_test"]
    subprocess.run([*run, "--model", f"harness/{model}", launch.stdin], **common)
    subprocess.run(["opencode2", "api", "--standalone", "get", "/api/session/ses_test/inbox"], **common)


def play_copilot(settings, env):
    env |= {
        "COPILOT_OFFLINE": "true",
        "COPILOT_PROVIDER_BASE_URL": settings.endpoint,
        "COPILOT_PROVIDER_API_KEY": os.environ["OPENAI_API_KEY"],
        "COPILOT_MODEL": settings.model,
        "GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS": "true",  # in place of trusting the folder
    }
    command = ["copilot", "--no-auto-update", "--allow-all", "--output-format", "json", "-p", "Do the work."]
    return subprocess.run(command, env=env, stdin=subprocess.DEVNULL, check=False).returncode


def main():
    """The second argument names a program that has no adapter, and borrows opencode's settings."""
    settings = msgspec.json.decode(sys.argv[1], type=AgentSettings)
    project, home = Path.cwd(), Path.home()
    launch = registry.create(settings).launch(
        Turn("builder", "one", 1, "Do the work.", project, home, os.environ, None)
    )
    env = {**{name: os.environ[name] for name in ("PATH", "HOME", "PYTHONPATH")}, **launch.env}
    argv = list(launch.argv)
    if sys.argv[2:] == ["copilot"]:
        return play_copilot(settings, env)
    if sys.argv[2:] == ["opencode2"]:
        return play_opencode_2(launch, env, settings.model)
    if settings.agent == "opencode":
        return play_opencode(launch, env, {"providerID": "harness", "modelID": settings.model})
    if settings.agent == "codex":  # in place of the user's two answers
        (home / ".codex").mkdir(exist_ok=True)
        (home / ".codex/config.toml").write_text(f'[projects."{project}"]\ntrust_level = "trusted"\n')
        argv.insert(argv.index("exec") + 1, "--dangerously-bypass-hook-trust")
    env["GEMINI_CLI_TRUST_WORKSPACE"] = "true"
    return subprocess.run(argv, input=launch.stdin, env=env, text=True, check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
