"""Adding our entries to a CLI's project settings, finding them there, and taking them out."""

import codecs
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from harness.app.hook.clis import CLIS, MARK, SECONDS, command_line
from harness.errors import HarnessError
from harness.system.files import write_atomic
from harness.system.textfile import read_text

_PLUGIN_LINES = re.compile(r"^const LINES = (\{.*?\})$", re.MULTILINE | re.DOTALL)


def install(root: Path, agent: str, seconds: int = SECONDS) -> bool:
    """Returns whether the file changed."""
    lines = {event: command_line(agent, event, seconds) for event in CLIS[agent].events}
    return _save(root, agent, lines, seconds)


def uninstall(root: Path, agent: str) -> bool:
    """Returns whether there was anything to take out."""
    return bool(installed_lines(root, agent)) and _save(root, agent, {}, 0)


def installed_lines(root: Path, agent: str) -> dict[str, str]:
    """By event."""
    text = _read(root, agent)
    if agent == "opencode":
        found = _PLUGIN_LINES.search(text) if MARK in text else None
        return _parse(found[1], agent) if found else {}
    hooks = _parse(text, agent).get("hooks", {})
    return {
        event: entry["command"]
        for event, name in CLIS[agent].events.items()
        for group in hooks.get(name, ())
        for entry in group.get("hooks", ())
        if _is_ours(entry)
    }


def switched_off(root: Path, agent: str) -> bool:
    """Whether the file that holds the hooks also disables them."""
    settings = {} if agent == "opencode" else _parse(_read(root, agent), agent)
    config = settings.get("hooksConfig")
    return bool(
        settings.get("disableAllHooks") or (isinstance(config, dict) and not config.get("enabled", 1))
    )


def _save(root: Path, agent: str, lines: Mapping[str, str], seconds: int) -> bool:
    file, old = root / CLIS[agent].file, _read(root, agent)
    new = _plugin(old, lines) if agent == "opencode" else _settings(old, agent, lines, seconds)
    if new == old:
        return False
    if not new and not file.is_symlink():
        file.unlink()
        with suppress(OSError):
            for folder in Path(CLIS[agent].file).parents[:-1]:
                (root / folder).rmdir()
        return True
    before = file.read_bytes() if file.exists() else b""
    text = (new or "{}\n").replace("\n", "\r\n" if b"\r\n" in before else "\n")
    write_atomic(file.resolve(), text.encode("utf-8-sig" if before.startswith(codecs.BOM_UTF8) else "utf-8"))
    return True


def _plugin(old: str, lines: Mapping[str, str]) -> str:
    if old and MARK not in old:
        raise HarnessError(f"{CLIS['opencode'].file}: this is another plug-in, so it was left as it is")
    template = Path(__file__).with_name("opencode.js").read_text(encoding="utf-8")
    return (
        _PLUGIN_LINES.sub(lambda _: f"const LINES = {json.dumps(lines, indent=2)}", template) if lines else ""
    )


def _settings(old: str, agent: str, lines: Mapping[str, str], seconds: int) -> str:
    """Empty if nothing is left. An entry keeps its place, which is part of what Codex has approved."""
    cli, settings = CLIS[agent], _parse(old, agent)
    hooks = settings.setdefault("hooks", {})
    for event, name in cli.events.items():
        entry = {"type": "command", "command": lines.get(event), "timeout": seconds * cli.time_unit}
        groups = _with_entry(hooks.get(name, []), entry if lines else None)
        if groups:
            hooks[name] = groups
        elif hooks.get(name):
            del hooks[name]
    if not hooks:
        del settings["hooks"]
    if settings == _parse(old, agent):
        return old
    indent = re.search(r"^[ \t]+", old, re.MULTILINE)
    return (
        json.dumps(settings, indent=indent[0] if indent else 2, ensure_ascii=False) + "\n" if settings else ""
    )


def _with_entry(groups: list[dict[str, Any]], entry: dict[str, Any] | None) -> list[dict[str, Any]]:
    """These groups with `entry` in the place of ours, or else at the end."""
    pending, kept = [entry] if entry else [], []
    for group in groups:
        if not any(map(_is_ours, group.get("hooks", ()))):
            kept.append(group)
            continue
        entries = []
        for old in group["hooks"]:
            entries += [old] if not _is_ours(old) else [pending.pop()] if pending else []
        kept += [group | {"hooks": entries}] if entries else []
    return [*kept, {"hooks": pending}] if pending else kept


def _is_ours(entry: object) -> bool:
    return isinstance(entry, dict) and MARK in str(entry.get("command"))


def _read(root: Path, agent: str) -> str:
    file = root / CLIS[agent].file
    return read_text(file, CLIS[agent].file) if file.exists() else ""


def _parse(text: str, agent: str) -> dict[str, Any]:
    cli, left = CLIS[agent], "so it was left as it is"
    try:
        settings = json.loads(text) if text.strip() else {}
    except json.JSONDecodeError as error:
        cause = "a comment, which would be lost" if text[error.pos :].startswith("/") else error.msg
        raise HarnessError(f"{cli.file}:{error.lineno}: not plain JSON ({cause}), {left}") from None
    hooks = settings.get("hooks", {}) if isinstance(settings, dict) else None
    if not isinstance(settings, dict) or not isinstance(hooks, dict):
        raise HarnessError(f"{cli.file}: it and its `hooks` must be JSON objects, {left}")
    for name in cli.events.values():
        groups = hooks.get(name, [])
        if not isinstance(groups, list) or not all(
            isinstance(group, dict) and isinstance(group.get("hooks", []), list) for group in groups
        ):
            raise HarnessError(f"{cli.file}: `hooks.{name}` is not a list of groups of hooks, {left}")
    return settings
