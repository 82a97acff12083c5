"""The rules by which Harbor's validator judges a trajectory, and what our exports add to them."""

import json
from pathlib import Path

TRAJECTORY_KEYS = {"schema_version", "session_id", "agent", "steps", "notes", "final_metrics"}
STEP_KEYS = {"step_id", "timestamp", "source", "message", "extra"}
AGENT_KEYS = {"model_name", "reasoning_content", "tool_calls", "observation", "metrics"}


def checked_trajectory(trial, tokens):
    """The steps in this trial's folder, whose token counts must add up to the harness's."""
    whole = json.loads((Path(trial) / "agent/trajectory.json").read_text())
    steps, totals = whole["steps"], whole["final_metrics"]
    assert whole.keys() == TRAJECTORY_KEYS and whole["agent"]["name"] and whole["agent"]["version"]
    assert [step["step_id"] for step in steps] == list(range(1, len(steps) + 1)) and steps
    for step in steps:
        assert step.keys() <= STEP_KEYS | (AGENT_KEYS if step["source"] == "agent" else set())
        assert isinstance(step["message"], str)
        calls = {call["tool_call_id"] for call in step.get("tool_calls", [])}
        assert {
            result["source_call_id"] for result in step.get("observation", {}).get("results", [])
        } <= calls
    if tokens is None:
        assert "total_prompt_tokens" not in totals
        return steps
    prompt = tokens["input"] + tokens["cache_read"] + tokens["cache_write"]
    wanted = {
        "prompt_tokens": prompt,
        "cached_tokens": tokens["cache_read"],
        "completion_tokens": tokens["output"],
    }
    for key, number in wanted.items():
        assert totals[f"total_{key}"] == sum(step.get("metrics", {}).get(key, 0) for step in steps) == number
    return steps
