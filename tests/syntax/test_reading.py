"""Tables for the readers of source code, which would be too slow through the command."""

import pytest

from harness.syntax import reading

RUST = "/// Adds.\npub fn add(a: u8) -> u8 { a + 1 }\n"
RUST_TESTS = "\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn adds() { assert_eq!(super::add(1), 2); }\n}\n"


@pytest.mark.parametrize(
    ("path", "old", "new", "same"),
    [
        (
            "a.py",
            "def f(a):\n  return g(a, 'x')",
            'def f(a):\r\n    "Doc."\r\n    # c\r\n    return (g(\na, "x",\n))',
            True,
        ),
        ("a.py", "", '"""A package."""\n', True),
        ("a.py", "x = 1", "\ufeffx = \\\n 1", True),
        ("a.py", "if a:\n    b\nc\n", "if a:\n    b\n    c\n", False),
        ("a.py", "x = (a)", "x = (a,)", False),
        ("a.py", "x[a]", "x[a,]", False),
        ("a.py", "(a + b) * c", "a + b * c", False),
        ("a.py", "x = 'a b\\n'", "x = 'a  b\\n'", False),
        ("a.py", "x = '{a}'", "x = f'{a}'", False),
        ("a.py", "x = 1", "#!/bin/python\nx = 1", False),
        ("a.js", "f('a', {b})", '/** Doc. */\nf("a", {\n  b,\n});', True),
        ("a.js", "function f() { return a }", "function f() { return\n a }", False),
        ("a.js", "for (a;;) b", "for (;;a) b", False),
        ("a.tsx", "<a>one</a>", "<a>two</a>", False),
        ("a.ts", "let a = `x ${b}`", "let a = `x  ${b}`", False),
        ("a.go", "package a\nfunc F() { g(1) }", "package a\n\n// F is.\nfunc F() {\n\tg(1)\n}\n", True),
        ("a.go", "package a", "//go:build linux\n\npackage a", False),
        ("a.rs", RUST, RUST.replace("Adds", "Sums") + RUST_TESTS, True),
        ("a.rs", RUST, RUST + "#[cfg(not(test))]\nfn g() {}", False),
        ("a.rs", "fn f() { m!(a + b) }", "fn f() { m!(a - b) }", False),
        ("a.rb", "a", "a", False),
    ],
)
def test_same_code(path, old, new, same):
    assert reading.same_code(path, old.encode(), new.encode()) == same


# Each line that runs starts with a plus.
STATEMENTS = {
    "a.py": '''
 """Doc."""
 import os
 if TYPE_CHECKING:
     A = int
+class B:
     size: int
+    def f(self):
         # A comment.
+        if self:
+            return g(
+                1,
             )
         else:
             pass
''',
    "a.ts": """
 import { a } from "a"
 const b = require("b")
 export interface A {
   a: number
 }
 export type { B }
+export function f(): void {
+  a(b)
 }
""",
    "a.go": """
 package a
 import "os"
 type A struct {
     a int
 }
+func F() {
+    os.Exit(1)
 }
""",
    "a.rs": """
 use std::fmt;
 #[derive(Debug)]
 struct A;
 impl A {
+    fn f() -> u8 {
+        1
     }
 }
 #[test]
 fn t() { A::f(); }
""",
}


@pytest.mark.parametrize("path", STATEMENTS)
def test_statement_lines(path):
    lines = STATEMENTS[path].splitlines()
    content = "\n".join(line[1:] for line in lines).encode()
    marked = {number for number, line in enumerate(lines, 1) if line.startswith("+")}
    assert reading.statement_lines(path, content) == marked


@pytest.mark.parametrize(
    ("path", "content", "names"),
    [
        ("a.py", "class A:\n @b\n def f():\n  def g(): 1\n  2", [None, "A.f", "A.f", "A.f.g", "A.f"]),
        ("a.js", "exports.f = () =>\n a.map(() => 1)\nclass A { g() {} }\nh()", ["f", "f", "A.g", None]),
        ("a.go", "package a\nfunc (s *S[T]) F() {}", [None, "S.F"]),
        ("a.rs", "impl<T> X for Y<T> {\nfn f() {}\n}", [None, "Y::f", None]),
    ],
)
def test_function_at(path, content, names):
    name_at = reading.function_at(path, content.encode())
    assert [name_at(line + 1) for line in range(len(names))] == names


# A test's name says whether it is always skipped.
TESTS = {
    "test_a.py": """
def test_runs(): pass
@pytest.mark.skip(reason="x")
def test_off_1(): pass
@pytest.mark.skipif(WINDOWS, reason="x")
def test_runs_2(): pass
@pytest.mark.skipif(True, reason="x")
def test_off_2(): pass
@pytest.mark.xfail(reason="x")
def test_off_3(): pass
@pytest.mark.xfail(sys.platform == "a", reason="x")
def test_runs_3(): pass
def test_off_4(): pytest.skip("x")
def test_runs_4():
    if a: return
    pytest.skip()
@unittest.skip("x")
class A(TestCase):
    def test_off_5(self): pass
class TestB:
    pytestmark = [pytest.mark.slow, pytest.mark.skip]
    def test_off_6(self): pass
@pytest.fixture
def test_data(): pass
""",
    "a.test.ts": """
it("runs", () => { expect(/a/.test("a")) })
it.skip("off 1", () => {})
xit("off 2", () => {})
test.todo("off 3")
test("off 4", { skip: true }, () => {})
test("runs 2", { skip: windows }, () => {})
describe.skip("all", () => { it.each([1])(`off 5`, () => {}) })
it.skipIf(windows)("runs 3", () => {})
it("off 6", function () { this.skip() })
if (windows) it.skip("runs 4", () => {})
""",
}


@pytest.mark.parametrize("path", TESTS)
def test_skipped_tests(path):
    found = reading.test_definitions(path, TESTS[path].encode())
    assert len(found) == 10
    assert [test.always_skipped for test in found] == ["off" in test.name for test in found]


def test_tests_of_go_and_rust():
    go = b"package a\nfunc TestMain(m *M) {}\nfunc TestA(t *T) {\nt.Skip()\n}\n"
    go += b"func TestB(t *T) { if a { t.Skip() } }"
    assert reading.test_definitions("a_test.go", go) == [("TestA", 3, 5, True), ("TestB", 6, 6, False)]
    rust = b'#[tokio::test]\n#[ignore = "x"]\nasync fn a() {}\n#[test]\nfn b() {}\nfn c() {}'
    assert reading.test_definitions("a.rs", rust) == [("a", 1, 3, True), ("b", 4, 5, False)]


def swapped(path, code, tests):
    return reading.with_inner_tests(path, code.encode(), tests.encode()).decode()


def test_rust_tests_change_places():
    new = RUST.replace("a + 1", "a + 2")
    example = "/// ```\n/// assert!(true);\n/// ```\n"
    assert swapped("a.rs", new + RUST_TESTS.replace("2)", "3)"), RUST + RUST_TESTS) == new + RUST_TESTS
    assert swapped("a.rs", new, RUST + RUST_TESTS) == new + RUST_TESTS
    assert swapped("a.rs", new + RUST_TESTS, RUST).strip() == new.strip()
    assert swapped("a.rs", new, example + RUST) == example + new
    assert swapped("a.rs", example + new, RUST) == new
    assert swapped("a.rs", new + RUST_TESTS, RUST.replace("Adds", "Sums") + RUST_TESTS) == new + RUST_TESTS


def test_doctests_change_places():
    def module(answer, code, words="Doc."):
        body = [f'"""{words}', ">>> A.f()", str(answer), '"""', f"return {code}"]
        return "class A:\n    def f():\n" + "".join(f"        {line}\n" for line in body)

    bare = "class A:\n    def f():\n        return 2\n"
    assert swapped("a.py", module(2, 2), module(1, 1)) == module(1, 2)
    assert swapped("a.py", module(2, 2), module(2, 1, "Other words.")) == module(2, 2)
    assert swapped("a.py", bare, module(1, 1)) == module(1, 2)
    assert ">>>" not in swapped("a.py", module(2, 2), bare)
