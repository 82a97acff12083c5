"""The files in a reply, however the model names them."""

import pytest

from harness.agents.chat.job import BadReply
from harness.agents.chat.reply import answer_in, files_in, without_reasoning

OLD = {"src/a.py": "def a():\n    pass\n", "b.py": "", "my notes.txt": ""}
NEW = "def a():\n    return 1\n"


@pytest.mark.parametrize(
    "opening",
    [
        "src/a.py\n```",
        "./src/a.py\n\n```python",
        "### `src/a.py`\n```python",
        "**src/a.py**:\n```python",
        "1. **File:** `src/a.py` (updated)\n```python",
        "Here it is.\n```python src/a.py",
        "```python:src/a.py",
        '```python title="src/a.py"',
        "```python\n# src/a.py",
        "```python\nsrc/a.py",
        "src/a.py\n```python\nsrc/a.py",
        "```python\nsrc/a.py\n```\n\n```python",
        "Here is the new `src/a.py`, with `math.sqrt`:\n```python",
    ],
)
def test_ways_to_name_a_file(opening):
    assert files_in(f"{opening}\n{NEW}```\nThat is all.", OLD, None) == {"src/a.py": NEW}


@pytest.mark.parametrize("name", ["Makefile", ".gitignore", "bin/run", "answer", "my notes.txt", "файл.txt"])
def test_names_of_other_shapes(name):
    assert files_in(f"{name}\r\n~~~\r\nx\r\n~~~", OLD, None) == {name: "x\n"}


def test_a_bare_block_is_the_only_file_and_examples_of_its_use_are_not():
    usage = "Use it like this:\n```python\nprint(a(), 'which is longer than the file')\n```"
    command = "To test `src/a.py`, run:\n```bash\npython src/a.py --with --a-long --list-of --options\n```"
    reply = f"### Solution\n`a`:\n```python\n{NEW}```\n{usage}\n{command}"
    assert files_in(reply, OLD, "src/a.py") == {"src/a.py": NEW}


def test_a_bare_block_is_not_taken_for_the_only_file_beside_a_named_one():
    reply = "new.py\n```\nx = 1\n```\nIt prints:\n```\n1\n```"
    assert files_in(reply, OLD, "src/a.py") == {"new.py": "x = 1\n"}


def test_a_path_alone_is_no_file_unless_another_file_holds_it():
    for reply in ("```python\nsrc/a.py\n```", "src/a.py\n```\nsrc/a.py\n```", "```\nsrc/a.py\nb.py\n```"):
        with pytest.raises(BadReply, match="holds no file"):
            files_in(reply, OLD, "src/a.py")
    assert files_in(".gitignore\n```\nb.py\n```", OLD, "src/a.py") == {".gitignore": "b.py\n"}
    assert files_in("```\n#!/bin/sh\ntrue\n```", {"run": ""}, "run") == {"run": "#!/bin/sh\ntrue\n"}


def test_fences_inside_a_file_and_around_one_in_a_list():
    readme = "Run:\n```bash\nmake\n```\nDone.\n"
    reply = f"README.md\n```markdown\n{readme}```\n- b.py\n  ```\n  if x:\n      y\n  ```"
    assert files_in(reply, OLD, None) == {"README.md": readme, "b.py": "if x:\n    y\n"}


def test_reasoning_ends_at_its_closing_tag_unless_that_is_quoted():
    assert without_reasoning("p/D1: FAIL\nNo.\n</think>\n\np/D1: PASS") == "p/D1: PASS"
    for quoted in ("a.txt\n```\n</think>\n```", "p/D1: FAIL\nIt prints </think> twice."):
        assert without_reasoning(quoted) == quoted


def test_code_in_the_reasoning_is_not_the_answer():
    reply = without_reasoning("<think>b.py\n```\nwrong\n```</think>\nc.py\n```\nright\n```")
    assert files_in(reply, OLD, None) == {"c.py": "right\n"}


@pytest.mark.parametrize(
    ("reply", "fault"),
    [("I cannot.", "holds no file"), ("```\nx\n```", "holds no file"), ("b.py\n```\nx", "cut off")],
)
def test_replies_that_cannot_be_used(reply, fault):
    with pytest.raises(BadReply, match=fault):
        files_in(reply, OLD, None)


REVIEW = "p/D1: FAIL\n\n## Verify\n\n```bash\nfalse  # D1\n```\n"


@pytest.mark.parametrize(
    "frame", ["{}", "```markdown\n{}```", "Sure.\n\ndocs/REVIEW-p.md\n````\n{}````\nBye."]
)
def test_an_answer_loses_its_frame(frame):
    assert answer_in(frame.format(REVIEW).strip(), "docs/REVIEW-p.md") == REVIEW


def test_a_reply_that_corrects_itself_gives_its_last_whole_file():
    old = {"a.py": "import math\ndef f():\n    pass\n"}
    first, second = (
        "import math\ndef f():\n    return 'a long mistake'\n",
        "import math\ndef f():\n    return 1\n",
    )
    reply = f"```python\n{first}```\nWait, no.\n```python\n{second}```\nIt changes:\n```python\ndef f():\n```"
    assert files_in(reply, old, "a.py") == {"a.py": second}
    assert files_in(f"a.py\n{reply}", old, "a.py") == {"a.py": second}
    quoting = f"a.py\n```python\n{second}```\nIt was:\n```python\n{old['a.py']}```"
    assert files_in(quoting, old, "a.py") == {"a.py": second}
