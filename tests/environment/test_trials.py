import pytest

from tests.environment.test_services_and_memory import CONNECT, SERVER
from tests.projects import plan

TOOL = """printf '#!/bin/sh\\ncat "%s/deps/version"' "$PWD" > deps/bin/tool"""
REVIEW = "printf '## Verdicts\\n\\n- D1: PASS\\n' > machine-docs/REVIEW-$HARNESS_PHASE.md"


@pytest.mark.slow
def test_agents_get_the_environment_without_preparing_it_again(each):
    project = each.project.commit(
        {f"plans/{name}.md": plan(f'test "$(cat {name})" = {n} # D1') for name, n in ("a1", "b2", "c2")}
    )
    project.write({".git/info/exclude": ".env", ".env": "API_TOKEN=never-in-a-run-123"})
    works = f'test -f built -a -f .env -a -f ~/mark -a "$(tool)" = "$(cat package.json)" && {CONNECT}'
    result = project.trial(
        f"{works} && cat .env && tool > $HARNESS_PHASE && printf 2 > package.json",
        adversary=f"{works} && test ! -e deps/new && {REVIEW} && echo x | tee deps/new > deps/version",
        install=[
            each.counting("install"),
            f"mkdir -p deps/bin; {TOOL}; chmod +x deps/bin/tool",
            'cp package.json deps/version; PATH="$PWD/deps/bin:$PATH"',
        ],
        setup=[each.counting("setup"), "touch built ~/mark"],
        copy=[".env"],
        services={"my-db": {"run": f"touch data; {SERVER}"}},
        sandbox=each.sandbox,
    )
    assert (result["outcome"], result["rounds"]) == ("complete", 3)
    twice = each.sandbox == "off"  # the Builder's slot is not that of the checks
    assert each.runs("install") == 2 + twice and each.runs("setup") <= 4 + twice
    committed = project.git("ls-tree", "-r", "--name-only", result["branch"]).split()
    assert "c" in committed and not {".env", "built", "data", "deps/version"} & set(committed)
    stored = (file for file in result.folder.rglob("*") if file.is_file())
    assert not any(b"never-in-a-run" in file.read_bytes() for file in stored)
    assert not each.files_with("never-in-a-run")


@pytest.mark.slow
def test_a_challenge_installs_once_and_sees_its_dependencies_in_the_empty_workspace(each):
    checks = "python -c 'import flag; assert flag.ON' # D1\ntest -f installed # D2\ntest -f package.json # D3"
    each.project.commit(
        {"plans/a.md": plan(checks), "flag.py": "ON = True\nUNUSED = True\n"},
        install=[each.counting("install"), "touch installed"],
        setup=["python -m compileall -q ."],
        sandbox=each.sandbox,
    )
    result = each.project("challenge", "--json")
    assert (result["vacuous"], result["caught"], len(result["survivors"])) == (["a/D2"], 1, 1)
    assert each.runs("install") == (2 if each.sandbox == "off" else 1)
