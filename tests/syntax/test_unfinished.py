"""Tables for stubs, leftovers and emptied functions, on real commits."""

import subprocess

import pytest

from harness.change import unfinished
from harness.change.change import Change
from harness.system.git.sources import Repository


def change(project, before, after):
    project.commit(before)
    for path in before.keys() - after.keys():
        (project.root / path).unlink()
    project.commit(after)
    repository = Repository.find(project.root)
    return Change(*(repository.source(repository.resolve(name), project.root) for name in ("HEAD~", "HEAD")))


def test_stubs(project):
    before = {
        "a.py": "def stub_replaced(): return g()\ndef old(): raise NotImplementedError\n",
        "gone.py": "def moved(): raise NotImplementedError('moved')\n",
    }
    after = {
        "a.py": """
def stub_replaced(): raise NotImplementedError
def old(): raise NotImplementedError
def moved(): raise NotImplementedError('moved')
def stub_constant():
    return []  # TODO: implement
def constant():
    return []  # TODO: drop when Python 3.9 goes
class Tax:
    def rate(self): raise NotImplementedError
    def stub_name(self):
        "The name."
        raise NotImplementedError("name")
    @abc.abstractmethod
    def kind(self): raise NotImplementedError
class Reader(Protocol):
    def read(self): raise NotImplementedError
class Pipe(Stream):
    def seek(self): raise NotImplementedError("seeking is not supported")
""",
        "b.py": "class Simple(a.Tax): pass\nclass Flat(Simple):\n    def rate(self): return 5\n",
        "a.ts": """
export const stubArrow = async () => { throw new Error("TODO") }
function refuse() { throw new Error("no such user") }
class A { stubMethod(): number { throw new Error("Method not implemented.") } }
abstract class B { hook() { throw new Error("not implemented") } }
""",
        "a.go": """package a
func StubPanic() { panic("not implemented") }
func (s *S) StubError() (int, error) { return 0, errors.New("not implemented") }
func Real() error { return run(context.TODO()) }
""",
        "a.rs": """
fn stub_todo() -> u8 { todo!() }
trait T { fn hook() { unimplemented!() } }
#[cfg(test)]
mod tests { fn double() { unimplemented!() } }
""",
        "tests/test_a.py": "def double(): raise NotImplementedError\n",
    }
    found = unfinished.stubs(change(project, before, after))
    assert [finding.message.partition("(")[0] for finding in found] == [
        *("StubPanic", "S.StubError", "stub_replaced", "stub_constant", "Tax.stub_name"),
        *("stub_todo", "stubArrow", "A.stubMethod"),
    ]


def test_leftovers(project):
    before = {"a.py": "a = 1  # noqa: E501\nb = 2\n# TODO: moves\n"}
    after = {
        "a.py": "a = 3  # noqa: E501, F401\nb = 2\nc = '# TODO: text'\nd = 4  # type: ignore\n",
        "b.py": "# TODO: moves\n# FIXME\n# See TODO.md\n",
        "a.rs": "#[allow(dead_code)]\nfn f() {}\n",
        "a.ts": "/*\n * TODO(ann) more\n */\n// @ts-expect-error\nf()\n",
        "a.test.ts": "// @ts-expect-error\nf()\n",
    }
    found = unfinished.leftovers(change(project, before, after))
    places = [f"{finding.path}:{finding.line}" for finding in found]
    assert places == ["a.py:4", "a.rs:1", "a.ts:2", "a.ts:4", "b.py:2"]


# The path, the file on the base, what the work adds to it, and a command that asserts the zero values.
EMPTIED = [
    (
        "a.py",
        "import asyncio, contextlib\ndef old(): return 1\n",
        """
def count() -> int:
\t"Doc."
\tif True: return 5
async def items(): yield 1
@contextlib.contextmanager
def opened(): yield 1
class A:
    def __len__(self): return 3
with opened() as value:
    assert (old(), count(), count.__doc__, len(A()), value) == (1, 0, "Doc.", 0, None)
""",
        "python a.py",
    ),
    (
        "a.js",
        "const old = () => 1\n",
        """
class A extends Error { constructor() { super("a")
  this.b = 1 } *all() { yield 1 } }
const pair = () => ({ a: 1 })
require("assert").deepEqual([old(), new A().b, [...new A().all()], pair()], [1, undefined, [], undefined])
""",
        "node a.js",
    ),
    pytest.param(
        "a.go",
        'package main\nimport "net/url"\n'
        "func main() { if a, _ := Two(); a != 0 || Same(&url.URL{}) != nil { panic(1) } }\n",
        "func Two() (int, error) { return len(url.PathEscape(`a`)), nil }\n"
        "func Same(url *url.URL) *url.URL { return url }\n",
        "go run a.go",
        marks=pytest.mark.slow,
    ),
    pytest.param(
        "a.rs",
        "#![deny(warnings)]\nfn main() { unit();"
        'assert_eq!((name("a"), read(), odd().0, ONE, all().count()), ("", Ok(0), 1, 1, 1)); }\n',
        """
struct Odd(u8);
const ONE: u8 = one();
const fn one() -> u8 { 1 }
fn unit() { panic!() }
fn name(a: &str) -> &str { a }
fn read() -> Result<u8, ()> { Ok(1) }
fn odd() -> Odd { Odd(1) }
fn all() -> impl Iterator<Item = u8> { 0..1 }
""",
        "rustc a.rs && ./a",
        marks=pytest.mark.slow,
    ),
]


@pytest.mark.parametrize(("path", "old", "added", "command"), EMPTIED, ids=["python", "node", "go", "rust"])
def test_emptied_functions_build_and_return_zero_values(project, needs, path, old, added, command):
    needs(command.split()[0])
    edits = unfinished.emptied(change(project, {path: old}, {path: old + added}))
    project.write({path: edits[path].content})
    run = subprocess.run(command, shell=True, cwd=project.root, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr


def test_a_moved_or_renamed_function_is_not_emptied(project):
    before = {"a.py": "def f(a): return a + 1\n"}
    assert (
        unfinished.emptied(change(project, before, {"a.py": "", "b.py": "def g(a):\n    return a + 1\n"}))
        == {}
    )
