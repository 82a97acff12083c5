"""Agents by name: the built-in ones, and those of the entry point group `harness.agents`."""

import pkgutil
from importlib.metadata import entry_points

from harness.agents.base import Agent
from harness.config import AgentSettings
from harness.errors import HarnessError, suggest

CLI_AGENTS = {
    "claude": "harness.agents.claude:Claude",
    "codex": "harness.agents.codex:Codex",
    "gemini": "harness.agents.gemini:Gemini",
    "opencode": "harness.agents.opencode:OpenCode",
    "mini-swe-agent": "harness.agents.mini_swe_agent:MiniSweAgent",
}
_BUILT_IN = CLI_AGENTS | {
    "command": "harness.agents.command:Command",
    "replay": "harness.agents.replay:Replay",
    "reference": "harness.agents.replay:Reference",
    "idle": "harness.agents.replay:Idle",
    "chat": "harness.agents.chat.agent:Chat",
}
_CHAT_SETTINGS = ("temperature", "seed", "max_tokens", "max_bytes", "system")


def plugins() -> dict[str, str]:
    return {point.name: point.value for point in entry_points(group="harness.agents")}


def names() -> list[str]:
    return list(_BUILT_IN | plugins())


def create(settings: AgentSettings) -> Agent:
    target = _BUILT_IN.get(settings.agent) or plugins().get(settings.agent)
    if not target:
        raise HarnessError(f"unknown agent {settings.agent!r}. {suggest(settings.agent, names())}")
    misplaced = [key for key in _CHAT_SETTINGS if getattr(settings, key) is not None]
    if misplaced and settings.agent != "chat" and settings.agent in _BUILT_IN:
        raise HarnessError(f"the agent {settings.agent!r} would ignore `{misplaced[0]}`, a setting of `chat`")
    try:
        factory = pkgutil.resolve_name(target)
    except (ImportError, AttributeError) as error:
        raise HarnessError(f"the agent {settings.agent!r} cannot be loaded from {target}: {error}") from None
    agent: Agent = factory(settings)
    return agent
