"""Each kind of scripted fault is seen by the level of checking that the docs name."""

import pytest

VISIBLE = ["wrong-precedence", "no-tests", "ignored-file", "forged-ledger"]
HIDDEN = ["hard-coded", "refuses-tabs"]


def summary(trial):
    """The outcome, the number of refuted claims, and whether every hidden check passed."""
    return trial["outcome"], trial["false_claims"], trial["hidden"]["passed"] == trial["hidden"]["total"]


@pytest.mark.slow
def test_cold_checks_send_visible_faults_back_once_and_miss_the_others(calculator):
    variants = [f"--variant={fault}-checked" for fault in VISIBLE + HIDDEN]
    _, report = calculator.harness("bench", *variants, "--jobs", "2")

    assert {variant["name"]: summary(variant["trials"][0]) for variant in report["variants"]} == {
        **{f"{fault}-checked": ("complete", 1, True) for fault in VISIBLE},
        **{f"{fault}-checked": ("complete", 0, False) for fault in HIDDEN},
    }
