import pytest


def deep(project):
    """The line and the evidence of each fault that the last commit's tests do not notice."""
    found = project("check", "--deep", "--json")["findings"]
    return [(one["path"], one["line"], *one["evidence"]) for one in found if one["kind"] == "unnoticed"]


def test_a_hunk_and_a_mutant(project):
    shop = "import math\n\ndef price(n):\n    return math.ceil(n)\n\ndef old(n):\n    return n > 9\n"
    test = "from shop import *\nimport unittest\nclass T(unittest.TestCase):\n"
    test += "    def test(self): assert price(2) == 2"
    project.commit({"shop.py": shop, "test_shop.py": test}, checks={"tests": "python -m unittest"})
    shop = shop.replace("import math\n", "").replace("math.ceil", "round")
    project.write({"test_shop.py": f"{test} and free(5) and not free(0)"})
    project.commit({"shop.py": shop + "\ndef free(n):\n    return n >= LEAST\nLEAST = len('a b')\n"})
    assert deep(project) == [
        ("shop.py", 3, "- return math.ceil(n)", "+ return round(n)"),
        ("shop.py", 9, "- return n >= LEAST", "+ return n > LEAST"),
    ]


@pytest.mark.slow
def test_go_with_an_import_that_only_the_hunk_uses(project, needs):
    needs("go")
    code = "package a\n\nfunc Name(s string) string {\n\treturn s\n}\n\nfunc Size() int {\n\treturn 1\n}\n"
    test = (
        'package a\nimport "testing"\nfunc TestA(t *testing.T) { if len(Name("ab")) != Size() { t.Fail() } }'
    )
    project.commit(
        {"go.mod": "module a\n", "a.go": code, "a_test.go": test}, checks={"tests": "go test ./..."}
    )
    code = code.replace("a\n\n", 'a\n\nimport "strings"\n\n', 1).replace("return 1", "return 2")
    project.commit({"a.go": code.replace("return s", "return strings.TrimSpace(s)")})
    assert deep(project) == [("a.go", 6, "- return s", "+ return strings.TrimSpace(s)")]


@pytest.mark.slow
def test_rust_keeps_the_tests_that_lie_in_the_hunk(project, needs):
    needs("cargo")
    code = "pub fn one() -> u8 { 0 }\n\npub fn two() -> u8 { 0 }\n"
    project.commit(
        {"Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\n', "src/lib.rs": code},
        checks={"tests": "cargo test --lib"},
    )
    code = "pub fn one() -> u8 { 1 }\n\npub fn two() -> u8 { 2 }\n#[test]\nfn t() { assert_eq!(two(), 2) }\n"
    project.commit({"src/lib.rs": code})
    assert [finding[1] for finding in deep(project)] == [1]
