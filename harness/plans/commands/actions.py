"""What a command does besides checking: it may ship or do the work, only look at it, or never end.

The patterns are matched against `invocations`, so they need not allow for wrappers, quotes or lists.
"""

import re
from typing import Literal

from harness.checks.commands import invocations
from harness.checks.shell_text import ShellCommand
from harness.checks.words import simple_commands
from harness.system.patterns import lazy

_GIT = r"git(?:\ -[Cc]\ \S+|\ --[\w-]+(?:=\S+)?)*"
_COMMITS = lazy(
    rf"{_GIT} (?:(?:add|commit|merge|rebase|cherry-pick|revert)(?![\w-])|tag (?:-[as] |\w))"
    r"|(?:npm|pnpm|yarn) version \w|gsd-tools\S* commit\b"
)
_SHIPS = r"(?:deploy|publish|release|ship)"
# After these programs, "deploy" is a word to look for, a folder or a local build.
_READS = r"(?:e?grep|rg|git|ls|cat|cd|find|test|echo|mkdir|pytest|unittest|jest|vitest|mypy|ruff|dotnet)\s"
_DEPLOYS = lazy(
    rf"""(?:
      (?:{_GIT}|docker(?:[ -]compose)?|podman|helm|gem|supabase\ db)\ push | docker\ .*\ --push
    | gh\ (?:pr|release|repo|workflow)\ (?:create|merge|edit|run) | twine\ upload | semantic-release
    | (?:(?:npm|pnpm|yarn|bun)(?:\ (?:--?[\w-]+(?:[ =][\w@./-]+)?|run)){{0,4}}
        |(?:make|just|task|rake)(?:\ [\w=./-]+){{0,6}}(?<!\ -C))
        \ {_SHIPS}(?:[:_-](?!check|test|lint|notes|dry)\S+)?
    | {_SHIPS}(?:(?:[_-](?!check|test|notes)[\w-]+)?\.(?:sh|py|[cm]?js))?
    | (?!{_READS})[\w.-]+(?:\ (?!test\b|-)[\w./-]+){{0,2}}\ (?:deploy|publish)(?!/)
    | vercel(?=$|\ --prod) | (?:railway|pulumi)\ up | (?:terraform|tofu)\ (?:apply|destroy)
    | kubectl\ (?:apply|delete|set|rollout\ restart) | helm\ (?:install|upgrade) | ansible-playbook
    )(?![\w.:-])""",
    re.X,
)
_ONLY_TRIES = lazy(r" --(?:dry-?run|help|check|syntax-check)\b| -h\b")
_WORKS = lazy(
    r"""(?:
      mkdir|touch|cp|mv|rm|rmdir|ln|chmod|open|code|vim|nano|sed\ -i
    | git\ (?:mv|rm|checkout|switch|reset|restore|stash|pull|fetch|clone|init|worktree|branch\ -[dDm])
    | (?:npm|pnpm|yarn|bun|pip3?|uv(?:\ pip)?|poetry|cargo|go(?:\ mod)?|composer|bundle|brew|apt-get|dotnet)
        \ (?:i|ci|install|uninstall|add|remove|update|sync|lock|get|tidy|init|new|create|version|link)
    | .*[\ :](?:generate|migrate|makemigrations|seed|scaffold|startapp|startproject|--write|--fix)
    | (?:cargo|go|make)\ fmt(?!.*--check)
    )(?![\w./-])""",
    re.X,
)
_LOOKS = lazy(
    r"(?:git (?:status|log|show|diff|branch)|top|ps|tree|pwd|echo|cat)\b(?!.*--(?:check|exit-code|quiet))"
)
_ENDLESS = lazy(
    r"""(?:npm|pnpm|yarn|bun)(?:\ (?:--filter|--prefix|--cwd|--dir|-[FCw]|workspace)[ =]\S+)?(?:\ run)?
        \ (?:dev|start|serve|watch|preview|storybook|\w+:watch)(?![\w-])
    | (?:\S+\ )?(?:next|nuxt|astro|wrangler|fastapi|vite|tauri)\ dev\b
    | (?:ng|mkdocs|jekyll|hugo|artisan)\ serve | (?:flask|streamlit)\ run\b | rails\ s(?:erver)?\b
    | (?:uvicorn|gunicorn|nodemon|ptw|watch|http\.server|cargo\ watch|tsc\ -w)\b | vite$
    | make\ (?:dev|serve|watch)(?![\w-]) | .*\b(?:runserver|(?:tail|logs)\ -[fF])\b
    | docker[ -]compose\ up\b(?!.*\ (?:-d|--detach|--wait|--abort|--exit))""",
    re.X,
)
_WATCHES = lazy(r" --watch(?:All)?(?![\w=-])")


def ships(command: ShellCommand) -> Literal["commits", "deploys"] | None:
    lines = {line for line in invocations(command.text) if not _ONLY_TRIES.search(line)}
    if any(map(_DEPLOYS.match, lines)):
        return "deploys"
    if any(map(_COMMITS.match, lines)):
        return "commits"
    return None


def only_looks(command: ShellCommand) -> bool:
    """Whether it exits 0 whatever it shows."""
    simple = [part for part in simple_commands(command.text) if not part.nested]
    return all(_LOOKS.match(" ".join(part.words)) and not part.writes_a_file for part in simple)


def works(command: ShellCommand) -> bool:
    """Whether all that it does is change files or install something."""
    steps = [part for part in simple_commands(command.text) if not (part.nested or part.piped)]
    steps = [step for step in steps if step.words[0] != "cd"]
    if len(steps) != 1:
        return False
    if steps[0].words[0] in ("cat", "echo", "printf"):
        return steps[0].writes_a_file
    lines = [line for line in invocations(command.text) if not line.startswith("cd ")]
    return any(map(_WORKS.match, lines[:1]))


def never_ends(command: ShellCommand) -> bool:
    """Whether it is a server or a watch mode that nothing stops or sends to the background."""
    if re.search(r"\btimeout\b|--help|--version|(?<![&<>])&(?![&>])", command.bare):
        return False
    return bool(_WATCHES.search(command.bare)) or any(map(_ENDLESS.match, invocations(command.text)))
