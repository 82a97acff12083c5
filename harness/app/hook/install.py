"""Adding our entries to a CLI's project settings, finding them there, and taking them out."""

import codecs
import json
import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from harness.app.hook.clis import CLIS, MARK, SECONDS, command_line, is_only_ours
from harness.errors import HarnessError
from harness.project.project import Project
from harness.system.files import write_atomic
from harness.system.git.sources import Repository
from harness.system.textfile import read_text

_PLUGIN_LINES = re.compile(r"^const LINES = (\{.*?\})$", re.MULTILINE | re.DOTALL)

_Entry = dict[str, Any]


def project_root() -> Path:
    """Without settings or plans, a project is its whole repository, also seen from a folder of it."""
    project = Project.find()
    repository = Repository.find(project.root)
    has_a_hook = any((project.root / cli.file).exists() for cli in CLIS.values())
    if project.document or project.plan_files() or has_a_hook or not repository:
        return project.root
    return repository.top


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
        event: _line(entry)
        for event, name in CLIS[agent].events.items()
        for entry in _entries(hooks.get(name, []), agent)
        if MARK in _line(entry)
    }


def users_lines(root: Path, agent: str) -> list[str]:
    """Those that call the hook among commands of the user's. They are left as they are."""
    return [line for line in installed_lines(root, agent).values() if not is_only_ours(line)]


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
    encoding = "utf-8-sig" if before.startswith(codecs.BOM_UTF8) else "utf-8"
    write_atomic(file.resolve(), text.encode(encoding, "backslashreplace"))  # as JSON spells half an emoji
    return True


def _plugin(old: str, lines: Mapping[str, str]) -> str:
    if old and MARK not in old:
        raise HarnessError(f"{CLIS['opencode'].file}: this is another plug-in, so it was left as it is")
    if not lines:
        return ""
    template = Path(__file__).with_name("opencode.js").read_text(encoding="utf-8")
    return _PLUGIN_LINES.sub(lambda _: f"const LINES = {json.dumps(lines, indent=2)}", template)


def _settings(old: str, agent: str, lines: Mapping[str, str], seconds: int) -> str:
    """Empty if nothing is left."""
    cli, settings = CLIS[agent], _parse(old, agent)
    if lines and not cli.has_groups:
        settings.setdefault("version", 1)
    hooks = settings.setdefault("hooks", {})
    for event, name in cli.events.items():
        entry = _entry(agent, event, lines[event], seconds) if lines else None
        listed = _with_entry(hooks.get(name, []), entry, agent)
        if listed:
            hooks[name] = listed
        elif hooks.get(name):
            del hooks[name]
    if not hooks:
        del settings["hooks"]
    if settings == _parse(old, agent):
        return old
    if not settings or (list(settings) == ["version"] and not cli.has_groups):
        return ""
    indent = re.search(r"^[ \t]+", old, re.MULTILINE)
    return json.dumps(settings, indent=indent[0] if indent else 2, ensure_ascii=False) + "\n"


def _entry(agent: str, event: str, line: str, seconds: int) -> _Entry:
    if agent == "copilot":
        return {"type": "command", "bash": line, "timeoutSec": seconds}
    if agent != "cursor":
        return {"type": "command", "command": line, "timeout": seconds * CLIS[agent].time_unit}
    entry: _Entry = {"command": line, "timeout": seconds}
    if event == "stop":  # Cursor would count follow-ups over the whole chat, and the hook counts for itself
        entry["loop_limit"] = None
    return entry


def _with_entry(listed: list[_Entry], entry: _Entry | None, agent: str) -> list[_Entry]:
    """With `entry` in the place of ours, which is part of what Codex has approved, or else at the end."""
    pending = [entry] if entry else []
    lines = [_line(each) for each in _entries(listed, agent)]
    if any(MARK in line and not is_only_ours(line) for line in lines):  # a second call would run beside it
        pending = []
    if not CLIS[agent].has_groups:
        return [*_replaced(listed, pending), *pending]
    kept = []
    for group in listed:
        entries = _replaced(group.get("hooks", []), pending)
        if not group.get("hooks"):
            kept.append(group)
        elif entries:
            kept.append(group | {"hooks": entries})
    if pending:
        kept.append({"hooks": pending})
    return kept


def _replaced(entries: list[_Entry], pending: list[_Entry]) -> list[_Entry]:
    """Without ours. The first of them takes up what is `pending`, and keeps any keys of the user's."""
    kept = []
    for entry in entries:
        if not is_only_ours(_line(entry)):
            kept.append(entry)
        elif pending:
            kept.append(entry | pending.pop())
    return kept


def _entries(listed: list[_Entry], agent: str) -> list[_Entry]:
    if not CLIS[agent].has_groups:
        return listed
    return [entry for group in listed for entry in group.get("hooks", ())]


def _line(entry: object) -> str:
    if not isinstance(entry, dict):
        return ""
    return str(entry.get("bash") or entry.get("command") or "")


def _read(root: Path, agent: str) -> str:
    file = root / CLIS[agent].file
    return read_text(file, CLIS[agent].file) if file.exists() else ""


def _parse(text: str, agent: str) -> dict[str, Any]:
    cli, left = CLIS[agent], "so it was left as it is"

    def without_loss(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        for key, times in Counter(key for key, _ in pairs).items():
            if times > 1:
                raise HarnessError(f"{cli.file}: `{key}` stands twice, and one would be lost, {left}")
        return dict(pairs)

    try:
        settings = json.loads(text.rstrip() or "{}", object_pairs_hook=without_loss)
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
            raise HarnessError(f"{cli.file}: `hooks.{name}` is not a list of hooks, {left}")
    return settings
