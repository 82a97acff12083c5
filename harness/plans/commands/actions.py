"""Commands that do a part of the work, and so cannot show that it was done."""

import re
from typing import Literal

from harness.checks.shell_text import Command
from harness.system.patterns import lazy

_START = (
    r"(?:^|[;&|({\n]|\b(?:then|do)\s)\s*"
    r"(?:(?:\w+=\S*|sudo|env|time|timeout\s\d+\w?|xargs|npx(?:\s-y)?|bunx|uvx|(?:uv|poetry)\srun"
    r"|pnpm\s(?:exec|dlx)|python[\d.]*(?:\s-m)?|bash|sh|node)\s+){0,20}"
)
_GIT = r"git(?:\ -[Cc]\ \S+|\ --[\w-]+(?:=\S+)?)*"
_COMMITS = lazy(
    rf"{_START}(?:{_GIT} (?:(?:add|commit|merge|rebase|cherry-pick|revert)(?![\w-])|tag (?:-[as] |\w))"
    r"|(?:npm|pnpm|yarn) version \w|[\w./~$-]*gsd-tools\S* commit\b)"
)
_SHIPS = r"(?:deploy|publish|release|ship)"
# After these programs, "deploy" is a word to look for, a folder or a local build.
_READS = r"(?:e?grep|rg|git|ls|cat|cd|find|test|echo|mkdir|pytest|unittest|jest|vitest|mypy|ruff|dotnet)\s"
_DEPLOYS = lazy(
    rf"""{_START}(?:
      (?:{_GIT}|docker(?:[ -]compose)?|podman|helm|gem|supabase\ db)\ push | docker\ [^;&|\n]*\ --push
    | gh\ (?:pr|release|repo|workflow)\ (?:create|merge|edit|run) | twine\ upload | semantic-release
    | (?:(?:npm|pnpm|yarn|bun)(?:\ (?:--?[\w-]+(?:[ =][\w@./-]+)?|run)){{0,4}}
        |(?:make|just|task|rake)(?:\ [\w=./-]+){{0,6}}(?<!\ -C))
        \ {_SHIPS}(?:[:_-](?!check|test|lint|notes|dry)\S+)?
    | (?:\S*/)?{_SHIPS}(?:[_-](?!check|test|notes)[\w-]+)?\.(?:sh|py|[cm]?js) | \./{_SHIPS}
    | (?!{_READS}|-|python|npx|uv\ run|poetry\ run)[\w./-]+
        (?:\ (?!test\b|-)[\w./-]+){{0,2}}\ (?:deploy|publish)(?!/)
    | vercel(?=\ *$|\ --prod) | (?:railway|pulumi)\ up | (?:terraform|tofu)\ (?:apply|destroy)
    | kubectl\ (?:apply|delete|set|rollout\ restart) | helm\ (?:install|upgrade) | ansible-playbook
    )(?![\w.:-])""",
    re.X,
)
# Spares most plans the patterns above.
_MAY_SHIP = lazy(
    r"\b(?:git|gh|push|up|upload|vercel|terraform|tofu|kubectl|helm|ansible|version|commit)\b"
    r"|deploy|publish|release|ship"
)
_ONLY_TRIES = lazy(r"--(?:dry-?run|help|check|syntax-check)\b| -h\b")
_WORKS = lazy(
    rf"""{_START}(?:
      (?:mkdir|touch|cp|mv|rm|rmdir|ln|chmod|open|code|vim|nano|sed\ -i|(?:cat|echo|printf)\b[^|;&]*>)
    | git\ (?:mv|rm|checkout|switch|reset|restore|stash|pull|fetch|clone|init|worktree|branch\ -[dDm])
    | (?:npm|pnpm|yarn|bun|pip3?|uv(?:\ pip)?|poetry|cargo|go(?:\ mod)?|composer|bundle|brew|apt-get|dotnet)
        \ (?:i|ci|install|uninstall|add|remove|update|sync|lock|get|tidy|init|new|create|version|link)
    | [^|;&]*[\ :](?:generate|migrate|makemigrations|seed|scaffold|startapp|startproject|--write|--fix)
    | (?:cargo|go|make)\ fmt(?![^|;&]*--check)
    )(?![\w./-])""",
    re.X,
)


_LOOKS = lazy(
    r"(?:git (?:status|log|show|diff|branch)|top|ps|tree|pwd|echo|cat)\b"
    r"(?!.*--(?:check|exit-code|quiet))[^|&;>]*$"
)


def ships(command: Command) -> Literal["commits", "deploys"] | None:
    scripts = re.findall(r"""\b(?:ba|z)?sh -\w*c (["'])(.*?)\1""", command.text, re.S)
    code = "\n".join([command.bare, *(script for _, script in scripts)])
    if not _MAY_SHIP.search(code):
        return None
    parts = {part.strip() for part in re.split(r"&&|[;\n]", code) if not _ONLY_TRIES.search(part)}
    if any(map(_DEPLOYS.search, parts)):
        return "deploys"
    return "commits" if any(map(_COMMITS.search, parts)) else None


def only_looks(command: Command) -> bool:
    """Whether it exits 0 whatever it shows."""
    return _LOOKS.match(command.bare) is not None


def works(command: Command) -> bool:
    """Whether it starts by changing files or installing something."""
    bare = re.sub(r"^cd \S+ *&& *", "", command.bare)
    return _WORKS.match(bare) is not None and not re.search(r"&&|;|\n", bare)
