"""What `harness check` learns through each runner, at its oldest and its newest version."""

import pytest

from tests.runners.samples import SAMPLES

WITHOUT_LINES = ("bun", "cargo", "nextest")
WITHOUT_USES = (*WITHOUT_LINES, "pytest-oldest", "unittest-oldest")


def findings(result, kind):
    return [finding for finding in result["findings"] if finding["kind"] == kind]


@pytest.mark.slow
@pytest.mark.parametrize("name", SAMPLES)
def test_proof_lines_and_a_regression_in_a_quick_run(project, needs, tools, name):
    sample = SAMPLES[name]
    tools(*sample.folders)
    needs(sample.program)
    project.commit(sample.files, checks={"tests": sample.command}, install=[])
    code = sample.files[sample.shop] + sample.new_code
    project.commit({sample.shop: code, sample.shop_tests: sample.files[sample.shop_tests] + sample.new_test})

    added = project("check", "--json")
    assert (added["verdict"], added["proof"]) == ("holds", "proven"), added.stdout
    untaken = [number for number, line in enumerate(code.splitlines(), 1) if "untaken" in line]
    not_run = [(finding["path"], finding["line"]) for finding in findings(added, "code-not-run")]
    assert not_run == ([] if name in WITHOUT_LINES else [(sample.shop, *untaken)]), added.stdout

    project.write({sample.shop: code.replace("/ 100", "/ 50").replace("/100", "/50")})
    broken = project("check", "--quick", "--json")
    (regression,) = findings(broken, "regression")
    assert regression["path"] == sample.shop_tests and "160" in str(regression), broken.stdout
    assert broken["partial"] == (name not in WITHOUT_USES)
