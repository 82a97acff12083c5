"""What a command's text gives away: whether it is one, has blanks to fill in, or makes a poor check."""

import re
from collections.abc import Iterator
from typing import Literal

from harness.checks.shell_text import Command, changes_shell, statements
from harness.system.patterns import lazy

# A fixed list, never the PATH, so that a plan reads the same on every machine.
_ALONE = "make pytest tox nox mypy pyright flake8 tsc jest vitest mocha rspec rubocop phpunit ctest"
_WITH_ARGUMENTS = """python py pip pipx pipenv uv uvx poetry pdm hatch conda ruff black isort pylint coverage
    pre-commit node npm npx pnpm yarn bun bunx deno eslint prettier biome playwright cypress turbo nx ng cargo
    rustc go gofmt golangci-lint just task cmake ninja meson bazel gcc g++ clang zig mvn gradle java sbt
    dotnet swift xcodebuild flutter dart ruby bundle rake rails php composer perl mix cabal stack nix lake
    bash sh zsh shellcheck bats docker docker-compose podman kubectl helm terraform git gh curl wget grep
    egrep rg jq diff cmp test [ [[ ls cat wc find echo printf sed awk head tail sort env timeout psql sqlite3
    mkdocs sphinx-build harness mise openspec vue-tsc svelte-check swiftlint phpstan staticcheck actionlint
    yamllint markdownlint stylelint oxlint hadolint"""
_RUNS_ALONE = frozenset(_ALONE.split())
_RUNNERS = _RUNS_ALONE | frozenset(_WITH_ARGUMENTS.split())
_NEEDS_AN_OPERAND = lazy(
    "(?:ba|z)?sh|python|node|ruby|perl|php|e?grep|rg|jq|diff|cmp|test|cat|wc|sed|awk|head|tail|shellcheck"
)
_SHELL_LINE = lazy(r"(?:\$|cd|export|source|\.|set|for|mkdir|rm|cp|mv|touch|sleep|exit) |[A-Z_]+=\S")
_PREFIX = lazy(r"""(?:\$ |! |\(|cd \S+ *(?:&&|;) *|[A-Z_][A-Z\d_]*=(?:"[^"]*"|'[^']*'|\S*) +)*""")
_SCRIPT = lazy(r"\.\.?/\S*[^/\s]|(?:\.?venv|node_modules|vendor)/\.?bin/\S+|/(?:usr/)?bin/\w+")
_DATA = lazy(r"\.(?:md|txt|json|ya?ml|toml|ini|cfg|lock|csv|html|css|xml|env|log|tsx|jsx|png|svg)$|/\.\.\.$")


def is_runner(text: str) -> bool:
    """Whether inline code starts like a command, rather than a path, a name or a value."""
    prefix = _PREFIX.match(text)
    first, *rest = text[prefix.end() if prefix else 0 :].split(None, 1) or [""]
    if _SCRIPT.fullmatch(first):
        return not _DATA.search(first)
    name = re.sub(r"(?<=python)[\d.]+$|(?<=pip)3$", "", first)
    if not rest:
        return name in _RUNS_ALONE
    # `bash -n` and `grep -r` name a way to use a tool. With nothing to work on, they would pass or hang.
    if _NEEDS_AN_OPERAND.fullmatch(name) and re.fullmatch(
        r"-m (?:py_compile|json\.tool)|(?: *-(?!-?version|[vV]\b|-help)[\w-]+)+", rest[0]
    ):
        return False
    return name in _RUNNERS and not re.match(r"[=<>~^]=? ?v?\d|= |v?\d+\.[\dx.]+\+?$", rest[0])


def starts_like_shell(line: str) -> bool:
    first = line.split(None, 1)[0]
    return is_runner(line) or first in ("true", "false") or bool(_SHELL_LINE.match(line))


_SELF_JUDGING = lazy(
    r"\b(?:pytest|unittest|tox|nox|jest|vitest|mocha|rspec|phpunit|ctest|bats)\b"
    r"|\b(?:mypy|pyright|ruff|flake8|eslint|tsc|golangci-lint|shellcheck|xcodebuild|biome|rubocop|pre-commit)\b|--test\b"
    r"|\b(?:make|just|npm|pnpm|yarn|bun|deno|cargo|go|mvnw?|gradlew?|dotnet|mix|swift|flutter|playwright)\b"
    r"[^|;&\n]{0,80}?\b"
    r"(?:tests?|check|type-?check|lint|clippy|vet|build|verify|validate|e2e|nextest"
    r"|(?:test|assemble|compile)[A-Z]\w*)\b|(?:^|[ /])(?:run[_-])?(?:tests?|lint|check)\.sh\b"
    r"|^test |^\[\[? |^! "
)


def judges_itself(command: str) -> bool:
    """Whether it is a test, lint or build, whose exit status already says if all is well."""
    return _SELF_JUDGING.search(command) is not None


# What a command's output and status mean: a number, lines that were found, files or changes, only whether
# it found any, the verdict of a test or build, the body of a response, or what only its author knows.
Kind = Literal["counts", "searches", "lists", "quiet", "judges", "fetches", "other"]
FINDING = ("searches", "lists")  # each line of their output is something that they found


def kind(command: str) -> Kind:
    bare = re.sub(r"""'[^']*'|"(?:\\.|[^"\\])*"|\\.|\$\([^()]*\)""", "_", command)
    last = re.split(r"\||&&|[;\n]", bare.strip())[-1].strip()
    if re.match(r"(?:git )?(?:[ef]?grep|rg)\b", last):
        if re.search(r" -[a-zA-Z]*c| --count", last):
            return "counts"
        return "quiet" if re.search(r" -[a-zA-Z]*[qABC]| --quiet", last) else "searches"
    if re.match(r"wc -[lwc](?: [\w./-]+)?$|wc -[lwc] *<|jq\b.*\blength$", last):
        return "counts"
    if re.match(r"git diff\b.*--(?:check|exit-code|quiet)", last):
        return "judges"
    if re.match(
        r"find |go(?:fmt|imports) .*-l |git (?:ls-files|diff|status.* (?:-s|--short|--porcelain)$)", last
    ):
        return "lists"
    if re.match(r"curl|wget", last):
        return "fetches"
    return "judges" if judges_itself(bare) else "other"


_BLANK = lazy(
    r"(?<!<)<[A-Za-z](?:[\w ./:|@-]{0,60}[\w.])?>(?![\w&])"
    r"|(?<![$@^{%])\{\{? ?[A-Za-z_][\w-]{0,60}(?:\}| ?\}\})"
    r"|(?<!\S)(?:\.\.\.|…)(?!\S)|\bYOUR_[A-Z_]+\b(?!=)|(?<![\w.])/?path/to/\S*"
    r"|\A[A-Z]+(?:_[A-Z\d]+)+(?=\s*\Z)"
)
_QUOTED_BLANK = lazy(
    r"""<(?i:your[\w -]{1,40})>|(?:Bearer |https?://[^\s'"]{0,200}?[/=])(<[A-Za-z][\w-]{0,40}>)"""
    r"""|\bcurl\b[^\n]{0,200}?https?://[^\s'"]{0,200}?/(\{[A-Za-z_]\w{0,40}\})"""
)


def placeholder(command: Command) -> str | None:
    """The first blank left to be filled in. Quoted text is data, unless it is plainly a blank."""
    for found in _BLANK.finditer(command.bare):
        before = command.bare[max(0, found.start() - 1) : found.start()]
        if before != "$" and not re.search(rf"-I ?{re.escape(found[0])}", command.bare):
            return found[0]
    if "<<" not in command.bare and (quoted := _QUOTED_BLANK.search(command.text)):
        return quoted[quoted.lastindex or 0]
    return None


_ENDLESS = lazy(
    r"\b(?:npm|pnpm|yarn|bun)(?: (?:--filter|--prefix|--cwd|--dir|-[FCw]|workspace)[ =]\S+)?(?: run)? "
    r"(?:dev|start|serve|watch|preview|storybook|\w+:watch)(?![\w-])"
    r"|\b(?:next|nuxt|astro|wrangler|fastapi|vite|tauri) dev\b|\b(?:ng|mkdocs|jekyll|hugo|artisan) serve"
    r"|\b(?:flask|streamlit) run\b|\brunserver\b|\brails s(?:erver)?\b|-m http\.server\b|\bcargo watch\b"
    r"|(?:^|run |-m |npx |&& )(?:uvicorn|gunicorn|nodemon|ptw|watch)\b|\bmake (?:dev|serve|watch)(?![\w-])"
    r"|--watch(?:All)?(?![\w=-])|\btsc -w\b|\b(?:tail|logs) -[fF]\b|^(?:npx )?vite$"
    r"|\bdocker[ -]compose up\b(?!.{0,200}(?: -d| --detach| --wait| --abort| --exit))"
)
_HIDDEN = lazy(r"(?:\|\| *(?:true|:|exit 0|echo\b[^;&|]{0,200})|; *(?:true|exit 0|echo\b[^;&|]{0,200}))$")
_PIPED = lazy(r"(?<!\|)\|&? *(tail|head|tee|cat|less)\b[^|;&]{0,200}$")
_CHANGES = lazy(r"\bgit push\b|\b(?:npm|cargo) publish\b|\bterraform apply\b|\bdeploy(?:\.sh)?(?!\S)|^sudo ")
_HOME = lazy(r"(?<![\w.])/(?:Users|home)/\w[^\s'\"]*")


def never_ends(command: Command) -> bool:
    if not _ENDLESS.search(command.bare) or re.search(r"\btimeout\b|--help|--version", command.bare):
        return False
    return statements(command)[-1][1] != "&" and not re.search(r"(?<![&<>])&(?![&>])", command.bare)


def hides_status(command: Command) -> re.Match[str] | None:
    hidden = _HIDDEN.search(command.bare)
    lasting = hidden and (not hidden[0].startswith(";") or "echo" not in hidden[0] or "$?" in command.text)
    return hidden if lasting else None


def hazards(command: Command, *, stateful: bool, status_only: bool) -> Iterator[str]:
    """Warnings on the command. `status_only` says that nothing is expected of its output."""
    if never_ends(command):
        yield "this looks like a server or a watch mode, which never ends: start it with `&`"
    if status_only and not stateful:
        if hidden := hides_status(command):
            ending = hidden[0].split("echo")[0] + "echo …" if "echo" in hidden[0] else hidden[0]
            yield f"`{ending}` hides the exit status, so this check cannot fail"
        elif (piped := _PIPED.search(command.bare)) and judges_itself(command.bare):
            yield f"the exit status is that of `{piped[1]}`, so a failure before the pipe is hidden"
    if not stateful and "&&" in command.top and changes_shell(last := statements(command)[-1][0]):
        yield f"`{last.split()[0]}` lasts only when it has a line of its own"
    if changes := _CHANGES.search(command.bare):
        yield f"`{changes[0].strip()}` may change things outside the checkout"
    if home := _HOME.search(command.text):
        yield f"{home[0][:80]} is a path on one machine; checks run in a new checkout, so make it relative"
    if not command.bare.isascii() and (mark := re.search(r"[“”‘’]|(?<= )[–—−](?=\w)", command.bare)):
        yield f"bash does not read {mark[0]!r} as a quote or a hyphen"
