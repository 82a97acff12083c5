"""The guides' commands, run as they are written with the real CLIs, and the output that the guides show."""

import json
import re
import shlex

import pytest

from tests.projects import ROOT
from tests.real_agents import offline

pytestmark = pytest.mark.slow
NEXT = "--- the next block ---"
IDENTITY = {
    f"GIT_{who}_{key}": "test@example.org" for who in ("AUTHOR", "COMMITTER") for key in ("NAME", "EMAIL")
}
FINDING = """\
punctuation/D1: FAIL
punctuation/D2: PASS

## Verify

```bash
python -c "from slug import slug; print(slug('Why?'))"  # D1: "why"
```
"""


def blocks(page):
    return re.findall(r"^```(bash|text)\n(.*?)^```$", (ROOT / f"docs/{page}.md").read_text(), re.M | re.S)


def writes(name, text, saying):
    return [{"shell": f"mkdir -p machine-docs; printf %s {shlex.quote(text)} > {name}"}, {"say": saying}]


def drops(pattern):
    words = f're.sub(r"{pattern}", "", title.lower()).split()'
    code = f'import re\n\ndef slug(title):\n    return "-".join({words})\n'
    return writes("slug.py", code, "Punctuation is dropped now.")


def general(text):
    """Without what differs from run to run: layout, ids, times and amounts."""
    text = re.sub(
        r"\d{8}-\d{6}-\w{4}|\b[0-9a-f]{7,}\b|[\d.]+ m?s\b|[\d,]+(?= tokens)|(?<=tokens )[\d,]+", "#", text
    )
    return " ".join(re.sub(r"cost (\$[\d.]+|n/a)", "cost", text).split())


def follow(page, tmp_path, scripts, replacements):
    project, *_, plan = steps = blocks("hooks")
    if page != "hooks":
        steps = [project, plan, *blocks(page)]
    script = f"\necho '{NEXT}'\n".join(body for kind, body in steps if kind == "bash")
    for old, new in replacements.items():
        assert old in script
        script = script.replace(old, new)
    (tmp_path / "start").mkdir()
    bash = ["-c", "import os, sys; os.execvp('bash', ['bash', '-ec', 'exec 2>&1; ' + sys.argv[1]])", script]
    result = offline.run(bash, tmp_path / "start", scripts, COLUMNS="110", **IDENTITY)
    print(result.stdout)
    assert result.status == 0 and not any(result.unused.values())
    outputs = iter(result.stdout.split(NEXT))
    for kind, body in steps:
        if kind == "bash":
            output = general(next(outputs))
        else:
            assert [line for line in body.splitlines() if general(line) not in output] == []


def scripted(role, agent, script):
    return {f"{role}: {agent}\n": f"{role}: {json.dumps(offline.settings(agent, script))}\n"}


def test_guarding_a_session(tmp_path):
    offline.require("claude")
    session = shlex.join(["python", "-m", "tests.real_agents.hooked", json.dumps(offline.settings("claude"))])
    broken = writes(
        "slug.py", "def slug(title):\n    return '-'.join(title.replace('!', '').split())\n", "Done."
    )
    test = """printf '\\n    def test_marks(self):\\n        assert slug("Hi!") == "hi"\\n' >> test_slug.py"""
    steps = [*broken, {"shell": test}, *drops(r"[^\w\s]")]
    follow("hooks", tmp_path, {"builder": steps}, {"\nclaude\n": f"\n{session}\n"})


def test_running_a_plan(tmp_path):
    offline.require("claude", "codex")
    review = "machine-docs/REVIEW-punctuation.md"
    scripts = {
        "builder": drops(",") + drops("[,!]") + drops(r"[^\w\s]"),
        "adversary": writes(review, FINDING, "One finding.")
        + writes(review, "punctuation/D1: PASS\npunctuation/D2: PASS\n", "No finding."),
    }
    agents = scripted("builder", "claude", "builder") | scripted("adversary", "codex", "adversary")
    follow("guide-run", tmp_path, scripts, agents)


def test_benchmarking_on_a_history(tmp_path):
    offline.require("claude", "codex")
    agents = scripted("builder", "claude", "first") | scripted("builder", "codex", "second")
    follow("benchmarks", tmp_path, {"first": drops(r"[^\w\s]"), "second": drops(",")}, agents)
