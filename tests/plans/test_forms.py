"""Made-up plans in the forms that generators write."""

import json

import pytest

from tests.plans.reading import read, valid


def shape(text):
    """Each gate's id, with the commands that can pass it; a "?" marks one that is not understood."""
    phase = valid(text)
    return {
        gate.id: [c.command + "?" * bool(c.expect.unclear) for c in phase.checks if gate.id in c.gates]
        for gate in phase.gates
    }


@pytest.mark.parametrize(
    ("body", "wanted"),
    [
        ("1. `make a` passes\n2. It looks right", {"D1": ["make a"], "D2": []}),
        ("```sh\nmake a\ngit commit -m x\n./deploy.sh\n```", {"D1": ["make a"]}),
        ("Run:\n```sh\nmake a\n```\nThen open the page.", {"D1": ["make a"], "D2": []}),
        ("Open the page.\n\nRun:\n```sh\nmake a\n```", {"D1": [], "D2": ["make a"]}),
        ("### Unit\n```sh\nmake a\n```\n### Manual\n- Click", {"D1": ["make a"], "D2": []}),
        ("1. `npm run dev` and look\n2. `curl host/<id>` passes", {"D1": [], "D2": []}),
        ("- `make a` passes and `npm publish` succeeds", {"D1": ["make a?"]}),
        ("- `./deploy.sh --dry-run` passes", {"D1": ["./deploy.sh --dry-run"]}),
        ("- `make a || true`", {"D1": ["make a || true?"]}),
    ],
)
def test_items_under_verification(body, wanted):
    assert shape(f"# Plan\n## Steps\n- [ ] Edit\n## Verification\n{body}\n") == wanted


def test_tags_without_a_list_of_gates_are_refused():
    phase = read("## Defintion of Done\n- a\n- b\n## Verify\n```sh\nmake  # D1\n```\n")
    assert not phase.gates
    assert any("no gates" in note.message for note in phase.notes)


STEPS = """# Plan
### Task 1: Slugs
**Files:**
- Create: `slug.py`

**Step 1: See how it is now**

Run: `grep -c slug app.py`
Expected: 0

**Step 2: Write the test**
```sh
touch test_slug.py
```
**Step 3: Run it**

Run: `pytest test_slug.py`
Expected: ImportError, as there is no module yet

**Step 4: Write the code**

**Step 5: Run it again**
```sh
pip install -e .
pytest test_slug.py
git status
```
**Step 6: Check bad input**

Run: `slug --bad`
Expected: exit 2

**Step 7: Commit**
```sh
git add -A && git commit -m x
```
### Task 2: Page
- [ ] **Step 1: Verify the build**

Run: `make page`

- [ ] **Step 2: Check it in a browser**
### Task 3: Only the tests
- [ ] **Step 1: Run the test to verify it fails**

Run: `pytest test_later.py`
Expected: FAIL
### Task 4 (optional): Icons
"""


def test_only_steps_that_check_the_finished_work_count():
    assert shape(STEPS) == {
        "T1": ["pytest test_slug.py", "slug --bad"],
        "T2": ["make page"],
        "T2.1": [],
        "T3": [],
    }
    assert [check.expect.status for check in read(STEPS).checks] == [0, 2, 0]
    assert [gate.id for gate in read(STEPS).optional] == ["T4"]


def test_a_tasks_command_checks_its_own_criteria_only():
    plan = (
        "## Task 1: A\n**Acceptance criteria:**\n- a\n- b (manual)\n\n**Verify:** `make a`\n"
        "## Task 2: B\n**Acceptance criteria:**\n- c\n"
        "## Task 3: C\nRun: `make c`\nExpected: PASS\n"
    )
    assert shape(plan) == {"D1": ["make a"], "D2": [], "D3": [], "T3": ["make c"]}
    assert read(plan).gates[0].via == "T1"


def test_lists_of_tasks():
    spec_kit = (
        "## Format\n- **[P]**: in parallel\n## Phase 1\n- [x] T001 [P] [US1] Add a script: `vitest run`\n"
        "- [ ] T002 Run `npm install`\n\n**Checkpoint**: ready\n"
        "## Verification\n- [ ] T003 Run `npm test` and fix any failures\n"
    )
    assert shape(spec_kit) == {"T001": [], "T002": [], "T003": ["npm test"]}
    kiro = (
        "- [ ] 1. Model\n- [ ] 1.1 Run `make a`\n  - _Requirements: 1.1_\n- [ ]* 1.2 Tests\n- [ ] 2. View\n"
    )
    assert shape(kiro.replace("- [ ] 2. View", "\x1b[32m- [ ] 2. View\x1b[0m")) == shape(kiro)
    assert shape(kiro) == {"T1": ["make a"], "T1.1": ["make a"], "T2": []}


SPEC = """## ADDED Requirements
### Requirement: Sums
#### Scenario: Small
- **WHEN** the user runs `python add.py 1 2`
- **THEN** it prints `3`
#### Scenario: Stored
- **GIVEN** a stored sum
- **WHEN** `python add.py` runs
- **THEN** it prints `3`
### Requirement: Speed
It SHALL be fast.
## REMOVED Requirements
### Requirement: Products
"""


def test_scenarios():
    assert shape(SPEC) == {"S1": ["python add.py 1 2"], "S2": [], "S3": []}
    assert read(SPEC).checks[0].expect.stdout == "3"
    assert list(shape(f"{SPEC}## Done when\n- a\n")) == ["S1", "S2", "S3", "D1"]
    story = "### User Story {} - x\n**Acceptance Scenarios**:\n1. **Given** a, **When** b, **Then** c\n"
    spec_kit = f"{story.format(1)}{story.format(2)}## Success Criteria\n- **SC-001**: d\n- e\n"
    assert list(shape(spec_kit)) == ["US1.1", "US2.1", "SC-001", "D2"]


@pytest.mark.parametrize(
    ("body", "wanted"),
    [
        ("**Given** a\n**When** b\n**Then** c\n\n**Given** d\n**When** e\n**Then** f", "D1 D2"),
        ("- Given a\n- When b\n- Then c\n- And d\n- It is fast", "D1 D2"),
        ("**AC1: Log in**\n- Given a\n- Then b\n\n**AC2: Log out**\n\n**Given** c\n**Then** d", "AC1 AC2"),
        ("```gherkin\nFeature: x\n  Scenario: a\n    Given b\n  Scenario: c\n    Then d\n```", "D1 D2"),
        ("1. WHEN a THEN b\n2. WHEN c THEN d", "D1 D2"),
    ],
)
def test_given_when_then(body, wanted):
    assert " ".join(shape(f"## Acceptance Criteria\n{body}\n")) == wanted


GSD = """---
must_haves:
  truths:
    - "It greets"
---
<tasks>
<task type="auto">
  <name>Task 1: Greet</name>
  <action>
## Done when
- no gate
```
  </action>
  <verify>
    <automated>make a &amp;&amp; make b</automated>
  </verify>
  <acceptance_criteria>
    - It greets
    - `grep -c Hello a.py` returns 1
  </acceptance_criteria>
  <done>It is done</done>
</task>
<task type="auto">
  <name>Task 2: Wave</name>
  <verify>npm test passes</verify>
  <done>It waves</done>
</task>
<task type="auto"><verify><automated>MISSING - no test yet</automated></verify><done>x</done></task>
<task type="checkpoint:human-verify"><what-built>The page</what-built></task>
</tasks>
"""


def test_gsd():
    both = "make a && make b"
    tasks = {"D1": [both], "D2": [both, "grep -c Hello a.py"], "T2": ["npm test"], "T3": [], "T4": []}
    assert shape(GSD) == {"M1": [], **tasks}
    assert shape(f"{GSD}<success_criteria>\n- a\n</success_criteria>\n") == {**tasks, "D3": []}
    assert [check.line for check in read(GSD).checks] == [15, 19, 25]


def test_gsd_keeps_what_a_person_must_try():
    task = "<task><verify>\n1. `make a` passes\n2. Log in\n</verify><done>It works</done></task>"
    assert shape(task) == {"T1": ["make a"], "T1.1": []}


def test_ralph():
    criteria = ["Typecheck passes", "Tests pass: uv run pytest -q exits 0.", "make sure it passes"]
    stories = [{"id": "US-001", "passes": True, "acceptanceCriteria": criteria}, {"id": 2, "title": "Café"}]
    text = json.dumps({"userStories": stories}, indent=1)
    assert shape(text) == {"US-001.1": [], "US-001.2": ["uv run pytest -q"], "US-001.3": [], "US2": []}
    assert shape(f"```json\n// stories\n{text}\n```\n") == shape(text)
    assert [gate.line for gate in read(text).gates] == [7, 8, 9, 14]


def test_taskmaster():
    subtasks = [{"id": 1, "title": "b", "testStrategy": "Verify by running 'npm test'"}]
    tasks = [{"id": 4, "title": "a", "subtasks": subtasks}, {"id": 5, "title": "c", "status": "cancelled"}]
    assert shape(json.dumps({"tasks": tasks})) == {"T4": ["npm test"], "T4.1": ["npm test"]}
    tagged = {"master": {"tasks": tasks[:1]}, "next": {"tasks": [{"id": 4, "title": "d"}]}}
    assert list(shape(json.dumps(tagged))) == ["S1.T4", "S1.T4.1", "S2.T4"]
    assert shape("# Task ID: 7\n# Title: A\n# Test Strategy:\nRun `make a`.\n") == {"T7": ["make a"]}


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ('{\n"userStories": [,]}', 2, "not valid JSON"),
        ('{"name": "app"}', 1, "userStories"),
        ('{"tasks": 3}', 1, "list of objects"),
        ('{"userStories": [\n{"id": "US-1", "acceptanceCriteria": [7]}]}', 2, "must be a sentence"),
        ('{"tasks": ' + "[" * 5000, 1, "too deep"),
    ],
)
def test_bad_json_gets_one_error(text, line, cause):
    (note,) = read(text).notes
    assert (note.level, note.line, cause in note.message) == ("error", line, True)


def test_sub_criteria():
    plan = "## Done when\n- a\n  - [ ] `make b` passes\n  - detail\n    - [x] {}\n- d\n  - `make d` passes\n"
    assert shape(plan.format("c")) == {"D1": [], "D1.1": ["make b"], "D1.2": [], "D2": ["make d"]}
    assert shape(plan.format("`make c`"))["D1"] == ["make b", "make c"]
    assert list(shape("## Done when\n### AC-1: a\n- AC-1.1: b\n- 1.2 The rest\n- 1.5 seconds")) == [
        "AC-1",
        "AC-1.1",
        "AC-1.2",
    ]
    stored = {"D1": "PASS", "D2": "PASS"}
    assert read(plan.format("c")).unproven(stored) == ["D1", "D1.2"]
    assert read(plan.format("`make c`")).unproven(stored) == []


@pytest.mark.parametrize(
    "extra",
    [
        "### Nice to have\n- `make b`",
        "\n**Stretch goals:**\n- b",
        "- (Optional) `make b`",
        "- **Optional:** b",
        "- A dark theme (optional)",
        "- Optional\n  - [ ] b",
    ],
)
def test_optional_items_are_shown_and_not_run(extra):
    plan = f"## Done when\n- `make a`\n{extra}\n"
    assert shape(plan) == {"D1": ["make a"]}
    assert (len(read(plan).checks), read(plan).optional[0].id) == (1, "D2")
    assert any("optional" in note.message for note in read(plan).notes)


@pytest.mark.parametrize(
    "needed",
    ["- Optional fields may be empty", "- It has a phone field (optional)", "### Optional flags\n- b"],
)
def test_what_only_sounds_optional_is_needed(needed):
    assert list(shape(f"## Done when\n- a\n{needed}\n")) == ["D1", "D2"]


def test_repeated_ids_are_qualified_and_tagged_within_their_story():
    story = "## Story {}\n### Acceptance criteria\n- AC1: a\n- AC2: b\n### Verify\n```sh\n{}\n```\n"
    plan = story.format("1.1", "a # AC1") + story.format("1.2", "b # AC2\nc # S1.1.AC1")
    assert shape(plan) == {"S1.1.AC1": ["a", "c"], "S1.1.AC2": [], "S1.2.AC1": [], "S1.2.AC2": ["b"]}


@pytest.mark.parametrize(
    ("line", "opens"),
    [
        ("The work must meet the following acceptance criteria:", True),
        ("This part of the work is done when:", True),
        ("These are for watching only, not success criteria:", False),
        ("Some background on where we got the exit criteria:", False),
    ],
)
def test_a_sentence_as_a_label(line, opens):
    assert bool(read(f"# Plan\n{line}\n- a\n").gates) == opens


def test_commit_is_a_check_only_where_the_plan_tests_it():
    plan = "## Done when\n- a\n## Verify\n```sh\n{}\n```\n"
    assert not read(plan.format("git commit -m x\ngit push")).checks
    assert len(read(plan.format("git init t\ngit -C t commit -m x")).checks) == 2
    assert shape(plan.format("git commit -m bad # D1: fails")) == {"D1": ["git commit -m bad"]}


@pytest.mark.parametrize(
    "box", ["[!]", "[?]", "[>]", "[o]", "[ x]", "[✔️]", "[WIP]", "[on hold]", "🚧", "❌", ""]
)
def test_a_task_stays_whatever_its_box(box):
    plan = f"# Tasks\n- [x] 1.1 Run `make a`\n- {box} 1.2 Run `make b`\n"
    assert shape(plan) == {"T1.1": ["make a"], "T1.2": ["make b"]}
    nested = plan.replace("\n- ", "\n  - ").replace("# Tasks", "- [x] 1. Export")
    assert shape(nested) == {"T1": ["make a", "make b"], **shape(plan)}


def test_an_odd_box_marks_a_sub_criterion_and_a_task_without_a_number():
    assert list(shape("## Done when\n- `make a`\n  - [!] b\n")) == ["D1", "D1.1"]
    assert list(shape("- [x] a\n- [stuck] b\n- [A link](c)\n## Later\n- [?] d\n")) == ["D1", "D2", "D3"]


@pytest.mark.parametrize(
    "task",
    [
        "- [ ] 1.{n} Add it\n  - **Do**: `make x`\n  - **Done when**: It works\n  - **Verify**: `{run}`\n",
        "- [ ] 1.{n} Add it\n  **Done when**: It works\n  **Files**: `a`\n  **Verify**: `{run}`\n",
        "- [ ] Add it\n  - Done when: It works\n  - Verify: `{run}`\n",
        "- [ ] Add it\n  - **Verify:** `{run}`\n  - **Done when:** It works\n",
        "{n}. Add it\n   - **Done when**: It works\n   - **Verify**:\n     ```sh\n     {run}\n     ```\n",
        "### Task {n}: Add it\n- **Modify**: `a`\n- **Done when**: It works\n- **Verify**: `{run}`\n",
        "### Task {n}: Add it\n**Done when**: It works\n**Verify**: `{run}`\n",
        "### 1.{n} Add it\n**Done when**: It works\n\n**Verify**: `{run}`\n\n**Commit**: `git commit`\n",
        "### Add part {n}\n**Done when**:\n- It works\n\n**Verify**:\n```sh\n{run}\n```\n",
    ],
)
def test_verify_is_the_check_of_its_tasks_done_when(task):
    plan = task.format(n=1, run="make a") + task.format(n=2, run="frob b")
    assert shape(plan) == {"D1": ["make a"], "D2": ["frob b"]}
    assert len(read(plan).checks) == 2


def test_a_task_without_done_when_stays_beside_those_that_have_one():
    plan = "- [ ] 1.1 a\n  - **Done when**: b\n- [!] 1.2 c\n  - **Verify**: `make c`\n- [ ] 1.3 d\n"
    assert shape(plan) == {"D1": [], "T1.2": ["make c"], "T1.3": []}


CRITERIA = "## Acceptance Expectations\n- AC1: `make a` passes\n- AC2: It saves drafts\n"


@pytest.mark.parametrize(
    ("later", "more"),
    [
        ("## QA Results\n### Acceptance Criteria Verification\n- AC1: fine\n- Drafts are kept", []),
        ("## QA Results\n### Acceptance Criteria\n1. ✅ The build\n   - [x] `make a`: 12 ok", []),
        ("## Review\n**Acceptance criteria status:**\n\n| AC | Status |\n|-|-|\n| AC2 | fine |", []),
        ("## Acceptance Criteria Validation\n- AC2: looked at\n- [x] It saves drafts", []),
        ("## Acceptance Criteria Validation\n- It also loads drafts", ["D3"]),
        ("## Test Results\n### Acceptance Criteria\n- [x] The page lists each result", ["D3"]),
    ],
)
def test_a_report_on_the_criteria_adds_no_gates(later, more):
    assert list(shape(f"{CRITERIA}{later}\n")) == ["AC1", "AC2", *more]
    assert len(read(f"{CRITERIA}{later}\n").checks) == 1


def test_commands_that_verify_the_criteria_are_run():
    section = "## Acceptance Criteria Verification\n- AC2: `make b` passes\n"
    assert shape(CRITERIA + section) == {"AC1": ["make a"], "AC2": ["make b"]}
    assert shape(section) == {"AC2": ["make b"]}
