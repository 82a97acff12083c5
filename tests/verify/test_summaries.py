import pytest
from msgspec.structs import astuple

from harness.checks.runners.report import read_report


@pytest.mark.parametrize(
    ("output", "counts"),
    [
        ("Ran 5 tests in 0.001s\n\nFAILED (failures=1, errors=1, skipped=1, expected failures=1)", (1, 2, 2)),
        ("Ran 0 tests in 0.000s\n\nOK", (0, 0, 0)),
        ("==== 1 failed, 2 passed, 3 skipped, 1 warning in 0.02s ====", (2, 1, 3)),
        ("2 deselected in 0.01s", (0, 0, 0)),
        ("no tests ran in 0.01s", (0, 0, 0)),
        ("1..2\n# tests 2\n# pass 0\n# fail 0\n# skipped 2\n", (0, 0, 2)),
        ("# pass 1\n# fail 0\n> b\n# pass 0\n# fail 0\n", (1, 0, 0)),
        ("Tests:       1 skipped, 1 passed, 2 total", (1, 0, 1)),
        ("      Tests  1 failed | 2 passed (3)", (2, 1, 0)),
        ("  2 passing (3ms)\n  1 pending\n  1 failing", (2, 1, 1)),
        ("?   \ta\t[no test files]\nok  \tb\t0.1s", (1, 0, 0)),
        ("?   \ta\t[no test files]\nok  \tb\t0.1s [no tests to run]", (0, 0, 0)),
        ("test result: ok. 2 passed; 0 failed; 0 ignored\n"
         "test result: ok. 0 passed; 0 failed; 1 ignored", (2, 0, 1)),
        ("Tests run: 3, Failures: 1, Errors: 0, Skipped: 1, Time elapsed: 1 s\n"
         "[INFO] Tests run: 3, Failures: 1, Errors: 0, Skipped: 1", (1, 1, 1)),
        ("[ERROR] Tests run: 3, Failures: 1, Errors: 0, Skipped: 0, Flakes: 1", (2, 1, 0)),
        ("5 tests completed, 1 failed, 1 skipped", (3, 1, 1)),
        (" 1 pass\n 1 skip\n 3 fail\n 1 expect() calls\nRan 5 tests across 2 files. [1ms]", (1, 3, 1)),
        ("     Summary [   0.004s] 2 tests run: 1 passed, 1 failed, 0 skipped", (1, 1, 0)),
        ("=== tests finished: 4 passed, 1 failed, 1 exceptions, in 0.31 seconds ===", (4, 2, 0)),
        ("1..0 # SKIP no database", (0, 0, 0)),
        ("[INFO] Tests are skipped.", (0, 0, 0)),
        ("4 examples, 1 failure, 2 pending", (1, 1, 2)),
        ("1 runs, 0 assertions, 0 failures, 0 errors, 1 skips", (0, 0, 1)),
        ("3 tests, 0 failures, 1 skipped", (2, 0, 1)),
        ("OK (3 tests, 5 assertions)", (3, 0, 0)),
        ("Tests: 3, Assertions: 2, Failures: 1, Skipped: 1.", (1, 1, 1)),
        ("1..3\nok 1\nnot ok 2\nnot ok 3 # TODO later", (1, 1, 1)),
        ("0 passing students", None),
        ("12 files in 0.3s", None),
    ],
)  # fmt: skip
def test_counts_from_a_summary(output, counts):
    found = read_report(b"", output, "/work").counts
    assert (found and astuple(found)) == counts
