"""Commands that do a part of the work, and so cannot show that it was done."""

import re
from typing import Literal

from harness.plans.patterns import lazy
from harness.plans.split_commands import Command

_START = (
    r"(?:^|[;&|({\n]|\b(?:then|do)\s)\s*(?:\w+=\S*\s+)*"
    r"(?:(?:sudo|npx|bunx|uvx|(?:uv|poetry)\srun|pnpm\s(?:exec|dlx)|python[\d.]*(?:\s-m)?|bash|sh|node)\s+)*"
)
_COMMITS = lazy(
    rf"{_START}git (?:-C \S+ )?"
    r"(?:(?:add|commit|merge|rebase|cherry-pick)(?![\w-])|tag (?:-[as] |\w))"
)
_SHIPS = r"(?:deploy|publish|release|ship)"
_DEPLOYS = lazy(
    rf"""{_START}(?:
      (?:git(?:\ -C\ \S+)?|docker|podman|helm|gem)\ push
    | gh\ (?:pr|release|repo)\ (?:create|merge|edit)
    | (?:npm|pnpm|yarn|bun|make|just|task|rake)(?:\ run)?\ {_SHIPS}(?:[:_-](?!check|test|lint|notes|dry)\S+)?
    | (?:cargo|poetry|uv|hatch|flit|vsce|changeset|wrangler)\ publish | twine\ upload
    | (?:\S*/)?{_SHIPS}(?:[_-](?!check|test|notes)[\w-]+)?\.(?:sh|py|[cm]?js) | \./{_SHIPS}
    | (?:vercel|netlify|fly|flyctl|firebase|wrangler|serverless|cdk|sam|gcloud|supabase|kamal|mvn|\./mvnw)
        (?:\ [\w-]+){{0,2}}\ deploy
    | vercel(?=\ *$|\ --prod) | (?:railway|pulumi)\ up | (?:terraform|tofu)\ (?:apply|destroy)
    | kubectl\ (?:apply|delete|set|rollout\ restart) | helm\ (?:install|upgrade) | ansible-playbook
    )(?![\w.:-])""",
    re.X,
)
# Spares most plans the patterns above.
_MAY_SHIP = lazy(
    r"\b(?:git|gh|push|up|upload|vercel|terraform|tofu|kubectl|helm|ansible)\b|deploy|publish|release|ship"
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
    r"(?:git (?:status|log|show|diff|branch)|top|ps|tree|pwd)\b(?!.*--(?:check|exit-code|quiet))[^|&;]*$"
)


def ships(command: Command) -> Literal["commits", "deploys"] | None:
    if not _MAY_SHIP.search(command.bare) or _ONLY_TRIES.search(command.bare):
        return None
    return (
        "deploys" if _DEPLOYS.search(command.bare) else "commits" if _COMMITS.search(command.bare) else None
    )


def only_looks(command: Command) -> bool:
    """Whether it exits 0 whatever it shows."""
    return _LOOKS.match(command.bare) is not None


def works(command: Command) -> bool:
    """Whether it starts by changing files or installing something."""
    bare = re.sub(r"^cd \S+ *&& *", "", command.bare)
    return _WORKS.match(bare) is not None and not re.search(r"&&|;|\n", bare)
