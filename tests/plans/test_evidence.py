"""What counts as evidence for a gate in a plan that was not written for the harness."""

import pytest

from tests.plans.reading import drafted, valid


def passable(text):
    phase = valid(text)
    return {gate.id: gate.id in phase.passable_gates for gate in phase.gates}


def task(verify, *criteria):
    listed = "".join(f"- {criterion}\n" for criterion in criteria)
    return (
        f"<task>\n<verify>{verify}</verify>\n<acceptance_criteria>\n{listed}</acceptance_criteria>\n</task>"
    )


@pytest.mark.parametrize(
    "command",
    [
        "git -c user.name=x commit -m y",
        "npm version patch",
        "env A=1 git push",
        "timeout 60 ./scripts/deploy.sh",
        'bash -c "git push"',
        "make -C infra deploy",
        "make build deploy",
        "pnpm --filter web deploy",
        "python manage.py deploy",
        "./gradlew publish",
        "docker buildx build --push .",
        "gh workflow run ship.yml",
        "ruff format --check . && git push",
    ],
)
def test_a_command_that_commits_or_deploys_is_not_run(command):
    assert valid(f"## Verification\n- `{command}` succeeds\n").checks == ()


@pytest.mark.parametrize(
    "command",
    [
        "make -C deploy test",
        "cargo test deploy",
        "python -m pytest deploy",
        "ls deploy",
        "cargo build --release",
    ],
)
def test_a_command_that_only_names_a_deployment_is_run(command):
    assert passable(f"## Verification\n- `{command}` succeeds\n") == {"D1": True}


@pytest.mark.parametrize(
    ("verify", "criterion", "wanted"),
    [
        ("npm test", "Bad passwords are refused", True),
        ("npx tsc --noEmit", "Bad passwords are refused", False),
        ("npx tsc --noEmit", "It compiles", True),
        ("npx tsc --noEmit && npm test", "Bad passwords are refused", True),
        ("npm test", "`npm run dev` shows the form", False),
        ('echo "by hand"', "It greets", False),
        ("cat greet.py", "It greets", False),
        ("git status && echo ready", "It greets", False),
        ("npm test", "The README is updated and tests pass", False),
        ("curl localhost/greet", "It greets", False),
        ("curl -sf localhost/greet", "It greets", True),
        ("test -f a; test -f b", "Both exist", False),
        ("grep greet a.py | head -5", "It greets", False),
        ("Run `make a`. Open the page and see the chart.", "It draws", False),
        ("Run `make test`. Check that all tests pass.", "It draws", True),
    ],
)
def test_what_a_tasks_command_shows(verify, criterion, wanted):
    assert passable(task(verify, criterion)) == {"D1": wanted}


def test_a_build_keeps_its_own_status():
    assert [c.command for c in valid(task("npx tsc 2>&1 | head -20", "It compiles")).checks] == [
        "npx tsc 2>&1"
    ]


CHECKED = (
    "### Task 1: x\n- [ ] **Step 1: Write it**\n- [ ] **Step 2: Verify**\n\nRun: `make a`\nExpected: PASS\n"
)


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        (CHECKED + "- [ ] **Step 3: Check the form**\n\nOpen `/login`\n", {"T1": True, "T1.1": False}),
        (CHECKED + "- [ ] **Step 3: Try it**\n\nRun: `npm run dev`\nExpected: a form\n", {"T1": False}),
        (
            "## Verification\n- `make a` passes\n## Manual Testing\n- It looks right",
            {"D1": True, "D2": False},
        ),
        ("## Verification\n```sh\nmake a\n# open the page\n```", {"D1": False}),
        ("## Verification\n```sh\nmake a\n# check types\nmake b\n```", {"D1": True}),
        ("## Done when\n- `make test` passes (and the page loads)", {"D1": False}),
        ("## Done when\n- `make test` passes — coverage stays above the bar", {"D1": False}),
        ("#### Scenario: a\n- **WHEN** the file is broken\n- **THEN** `python a.py` exits 0", {"S1": False}),
        ("#### Scenario: a\n- **WHEN** it is 2\n- **THEN** `python a.py 2` prints `4`", {"S1": True}),
        ("### Task 1: a\n### Task 2: Check acceptance criteria\n- [ ] `make a` passes", {"D1": True}),
        ("### Task 1: a\n### Task 2: Final verification\n- [ ] `make a`\n- [ ] b", {"D1": True, "D2": False}),
        (
            CHECKED + "### Task 2: Verification\n- [ ] `make b`\n- [ ] c",
            {"T1": True, "T2": True, "T2.1": False},
        ),
        ("## Done when\n- `make a`\n## Notes\n**Not success criteria:**\n- b", {"D1": True}),
        ("## Done when\n- `make a`\n- Dark theme — optional\n### Non-blocking\n- b", {"D1": True}),
        (
            "- [ ] T1 Run `pytest` to verify the export\n- [ ] T2 Run `pytest` and fix failures",
            {"T1": True, "T2": True},
        ),
        ("- [ ] T1 Run `make build` to verify compilation", {"T1": True}),
        ("- [ ] T1 Add it\n  - Run `make build` twice\n  - Run `make test`", {"T1": False}),
        ("## Stage A\n- Acceptance\n  - `make a` passes\n- Risks\n  - Few", {"D1": True}),
        ("- [ ] T1 Run `pytest` to verify that it fails", {"T1": False}),
    ],
)
def test_which_gates_can_pass(text, wanted):
    assert passable(text) == wanted


@pytest.mark.parametrize(
    "text",
    [
        "- [ ] T1 Run `python t.py` and confirm it fails\n- [ ] T2 Run `python t.py` and confirm it passes",
        "### Task 1: x\n1. Write a test\n2. `python t.py` fails\n3. Implement\n4. `python t.py` passes",
        "### Task 1: x\n- [ ] Run `python t.py` and watch it fail\n- [ ] Run `python t.py` and watch it pass",
    ],
)
def test_a_failure_that_is_mended_later_is_history(text):
    assert [check.expect.describe() for check in valid(text).checks] == ["exit 0"]


@pytest.mark.parametrize(
    ("words", "wanted"),
    [
        ("`git status` is clean", "exit 0, contains 'nothing to commit'"),
        ("`gofmt -l .` is clean", "exit 0, no output"),
        ("`ls src` shows a.ts and b.ts", "exit 0, contains 'a.ts', contains 'b.ts'"),
        ('`python a.py x` fails with "bad"', "non-zero exit, not understood: 'fails with \"bad\"'"),
        ('`python a.py x`\n  Expected: FAIL with "bad"', "non-zero exit, contains 'bad'"),
    ],
)
def test_what_is_expected(words, wanted):
    assert valid(f"## Done when\n- {words}").checks[0].expect.describe() == wanted


ROUTINE = (
    "## Done when\n- All tests pass\n- No type errors\n- Tests pass on Windows\n## Verify\n```sh\n{}\n```\n"
)


@pytest.mark.parametrize(
    ("commands", "wanted"),
    [
        ("npm test\nnpx tsc --noEmit", {"D1", "D2"}),
        ("uv run pytest -q", {"D1"}),
        ("npm test login\nnpm run build", set()),
        ("npm test\nmake a # D3", {"D3"}),
    ],
)
def test_a_gate_that_names_a_routine_gets_its_command(commands, wanted):
    assert valid(ROUTINE.format(commands)).passable_gates == wanted


@pytest.mark.parametrize(
    ("gate", "commands", "passable"),
    [
        ("**Lint and typecheck pass**", "npm run lint && npx tsc --noEmit", True),
        ("Lint and typecheck pass", "npm run lint", False),
        ("Tests pass and the build succeeds", "go test -race ./...\ngo build ./...", True),
        ("TypeScript compiles with no errors", "npx tsc --noEmit", True),
        ("The code compiles without errors", "cargo build", True),
        ("The project builds successfully", "npm run lint", False),
        ("All tests pass with 90% coverage", "npm test", False),
        ("All integration tests pass", "npm test", False),
        ("All tests pass", "npm test && npm run fix", False),
    ],
)
def test_a_gate_needs_a_command_for_each_routine_that_it_names(gate, commands, passable):
    assert (
        bool(valid(f"## Done when\n- {gate}\n## Verify\n```sh\n{commands}\n```\n").passable_gates) == passable
    )


def test_a_routine_may_stand_in_another_gate():
    phase = valid("## Done when\n- The export works: `npm test`\n- All existing tests still pass\n")
    assert (phase.passable_gates, phase.gates[1].via) == ({"D1", "D2"}, "D1")


UNCLEAR = "## Done when\n- `make a` passes\n## Verification\n- `python a.py` prints a banner\n"


def test_a_check_of_the_phase_that_is_not_understood_becomes_a_gate(project):
    files = {"plans/one.md": UNCLEAR, "Makefile": "a:\n\t@true\n", "a.py": ""}
    assert project.commit(files).verify().gates == {"D1": "PASS", "V1": "UNCHECKED"}


def test_a_draft_takes_the_place_of_such_a_check():
    entry = drafted.Entry("V1", "python a.py  # contains Welcome")
    phase = valid(UNCLEAR, drafted=drafted.render(valid(UNCLEAR), [entry], "a model"))
    assert phase.passable_gates == {"D1", "V1"}
    assert [check.expect.unclear for check in phase.checks] == [None, None]


def test_such_a_gate_takes_no_id_of_the_plan():
    text = UNCLEAR.replace("- `make a` passes", "- V1: a\n- V2: b")
    assert [gate.id for gate in valid(text).gates] == ["V1", "V2", "V3"]


def test_a_command_of_very_many_statements_is_read():
    script = "git status" + "; true" * 3000 + "\\\n" + "; git push"
    assert valid(f"## Verification\n```sh\n{script}\n```\n").checks == ()
