"""Sentences that say where to run a command."""

import pytest

from tests.plans.reading import read


def commands(text):
    phase = read(f"## Done when\n{text}\n")
    return [check.command for check in phase.checks if not check.expect.unclear]


@pytest.mark.parametrize(
    "text",
    [
        "- `npm test` in `web/`",
        "- `npm test` (from the `web` folder) passes",
        "- `npm test` passes in `./web/`",
        "- In `web/`, run `npm test`",
        "- It works\n## Verify\nRun from `web/`:\n```sh\nnpm test\n```",
        "- `npm test` passes\n## Verify\nRun from `web/`:\n```sh\nnpm test\n```",
        "- `cd web && npm test` in `web/`",
    ],
)
def test_a_command_runs_in_the_folder_that_its_sentence_names(text):
    assert commands(text) == ["cd web && npm test"]


@pytest.mark.parametrize("words", ["writes its report in `out/`", "passes in `CI`", "passes in `../web/`"])
def test_other_words_name_no_folder(words):
    assert commands(f"- `npm test` {words}") == []


def test_the_folder_holds_for_all_of_a_command_and_for_no_other(project):
    plan = "## Done when\n- From `web/`, run `test -f absent || test -f here`\n- `test -f web/here` passes\n"
    files = {"web/here": "", "plans/one.md": plan}
    assert project.commit(files).verify().gates == {"D1": "PASS", "D2": "PASS"}


def test_a_dev_server_of_one_package_is_not_run():
    assert commands("- `pnpm --filter web dev` succeeds\n- `pnpm --filter web test` succeeds") == [
        "pnpm --filter web test"
    ]
