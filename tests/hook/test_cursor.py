"""Cursor cannot run against a scripted model, so these are its documented events."""

import json
import subprocess

import pytest

from tests.hook.sessions import BROKEN, CALC, install


@pytest.mark.slow
def test_it_is_sent_back_by_a_follow_up_which_also_tells_the_user(session, project):
    install(project, "cursor")
    hooks = json.loads(project.read(".cursor/hooks.json"))["hooks"]
    common = {"conversation_id": "c", "workspace_roots": [str(project.root)], "cursor_version": "3.7.21"}

    def send(event, **fields):
        sent = json.dumps({**common, "hook_event_name": event, **fields}).encode()
        printed = subprocess.check_output(
            hooks[event][0]["command"], shell=True, input=sent, cwd=project.root
        )
        return json.loads(printed or "{}")

    assert "BLOCKED" in send("sessionStart", session_id="c")["additional_context"]
    send("beforeSubmitPrompt", prompt="Go on.")
    project.write(BROKEN)
    assert send("stop", status="aborted", loop_count=0) == {}
    send("beforeSubmitPrompt", prompt="Go on.")
    assert session.stop(**common) == {}  # Cursor may run Claude Code's lines too
    assert "6 != 1" in send("stop", status="completed", loop_count=0)["followup_message"]
    send("afterAgentResponse", text="## BLOCKED\n\nThe formula is not known.")
    relayed = send("stop", status="completed", loop_count=1)["followup_message"]
    assert "for the user" in relayed and "The formula is not known" in relayed
    send("beforeSubmitPrompt", prompt=relayed)
    assert send("stop", status="completed", loop_count=2) == {}
    send("beforeSubmitPrompt", prompt="Mend it.")
    project.write(CALC)
    assert send("stop", status="completed", loop_count=2) == {}
