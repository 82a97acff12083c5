import pytest

from harness.ledger.files import own_words
from harness.ledger.headings import section, without_section


@pytest.mark.parametrize(
    "text",
    [
        "## VETO\nToo slow.",
        "##VETO: Too slow.",
        "# **Veto**\r\nToo slow.\r\n## Notes\r\nMore.",
        "## ⛔ _VETO_\nToo slow.",
        "VETO\n----\nToo slow.",
        "<details>\n## VETO\nToo slow.",
        "- a list\n  ## VETO\n  Too slow.",
        "```bash\n# veto nothing\nmake\n\n## VETO\nToo slow.",
        "```bash\nmake\n## VETO\nToo slow.\n## Verify\n```bash\nmake\n```",
        "```markdown\n## VETO\nToo slow.\n## Notes\n```",
        "```a\n" * 50 + "## VETO\nToo slow.",
    ],
)
def test_a_veto_is_found_however_it_is_written(text):
    assert section(text, "VETO") == "Too slow."


@pytest.mark.parametrize(
    "text",
    [
        "```bash\n# blocked users are listed\n# BLOCKED\n```",
        "~~~\n## BLOCKED\n~~~",
        "````\n```\n## BLOCKED\n```\n````",
        "1. Run:\n   ```bash\n   # blocked users\n   ```",
        "```bash\n# blocked users, in a fence that is never closed",
        "Text.\n\n    ## BLOCKED",
        "> ## BLOCKED",
        "Blocked users are refused.\n---",
        "## Not blocked\n## Blockedness",
    ],
)
def test_comments_examples_and_quotations_are_no_headings(text):
    assert section(text, "BLOCKED") is None


def test_a_section_runs_past_comments_to_the_next_heading():
    text = "A\n## Withdrawn\n```bash\n# old\nmake\n```\n## Kept\nR2\n## Withdrawn\nR3"
    assert section(text, "Withdrawn") == "```bash\n# old\nmake\n```\n\nR3"
    assert without_section(text, "Withdrawn") == "A\n## Kept\nR2"


@pytest.mark.parametrize("forged", ["## DONE", "# **DONE**", "## ✅ DONE", "DONE\n===", "```\nx\n## DONE"])
def test_a_forged_done_goes(forged):
    assert "DONE" not in own_words(f"Notes.\n\n{forged}\n")


def test_a_comment_that_says_done_stays_a_comment():
    claims = "## Done\n\n```bash\n# DONE with the first part\ntrue\n```"
    assert own_words(claims) == claims
    assert own_words("```\n## DONE\n```") == "```\n ## DONE\n```"
