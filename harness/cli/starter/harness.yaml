# Every key is optional.
workspace: .          # the folder that is checked out and checked
plans: plans          # one Markdown file for each phase
timeout: 300          # seconds for each check

# What a cold checkout needs before its checks can run:
# setup: ["python -m venv .venv", ". .venv/bin/activate", "pip install -e ."]

# Agents for `harness run` and `harness bench`:
# variants:
#   reviewed:
#     builder: {agent: claude, model: sonnet}
#     adversary: {agent: codex}
