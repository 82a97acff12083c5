"""Unified diffs that `git apply` takes."""

import re

_CONTEXT = 3
_LINE = re.compile(r"[^\n]*\n|[^\n]+")  # git ends a line at a line feed and at nothing else


def unified(path: str, before: bytes, after: bytes) -> str:
    """One hunk, from the first line that differs to the last.

    It has no `diff --git` line. With one, git takes the path from the top of the repository, and silently
    skips the patch in a project that is a subfolder.
    """
    old, new = _LINE.findall(before.decode()), _LINE.findall(after.decode())
    head = _shared(old, new)
    tail = _shared(old[head:][::-1], new[head:][::-1])
    old_end, new_end = len(old) - tail, len(new) - tail
    above, below = old[max(0, head - _CONTEXT) : head], old[old_end : old_end + _CONTEXT]
    first, context = head - len(above) + 1, len(above) + len(below)
    lines = [
        f"--- {_quoted(f'a/{path}')}\n",
        f"+++ {_quoted(f'b/{path}')}\n",
        f"@@ -{first},{old_end - head + context} +{first},{new_end - head + context} @@\n",
    ]
    for mark, part in ((" ", above), ("-", old[head:old_end]), ("+", new[head:new_end]), (" ", below)):
        lines += [
            mark + line + ("" if line[-1] == "\n" else "\n\\ No newline at end of file\n") for line in part
        ]
    return "".join(lines)


def _shared(old: list[str], new: list[str]) -> int:
    pairs = enumerate(zip(old, new, strict=False))
    return next((index for index, (one, other) in pairs if one != other), min(len(old), len(new)))


def _quoted(path: str) -> str:
    escaped = re.sub(r'[\x00-\x1f"\\]', lambda found: f"\\{ord(found[0]):03o}", path)
    return f'"{escaped}"' if escaped != path or " " in path else path
