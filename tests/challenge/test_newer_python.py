import pytest

from harness.change.mutants.faults import SourceFile, problem_with, sample
from harness.syntax.python import PYTHON


@pytest.mark.parametrize(
    "head",
    [
        "type Number = int | float",
        "type Pair[\n    T: (int, 'é]'),  # it's ]\n] = tuple[T, T]",
        "def first[T, *Ts, **P](items: list[T]) -> T: ...",
        "async def first[T = int,\n    U] (items): ...",
        "class Box[T]:\n    def get[U](self): ...\nclass Bag[T](Box[T]): ...",
        """f"{row["name"]!r:>{width}} {{ {'\\n'.join(f"{x:#x}" for x in row)}" """,
        'f"{\n    row  # a "comment"\n}"',
        'rt"{row}\\d"',
        "try: ...\nexcept KeyError, os.error: ...",
    ],
)
def test_the_code_around_newer_syntax_is_mutated_in_its_place(head):
    source = f"{head}\nLARGE = size > 'type A = B'\n".encode()
    file = SourceFile("a.py", source, PYTHON)
    assert not problem_with(file)
    mutants = [mutant.content for mutant in sample([file], 99, 0).mutants]
    assert source.replace(b"size >", b"size >=") in mutants


def test_a_file_that_cannot_be_read_leaves_no_score(site):
    files = {"flag.py": "ON = True\n", "old.py": "def f(:\n    ) = ( if\n  else ]\n"}
    site.build(["python -c 'import flag; assert flag.ON'"], files)
    found = site.challenge("--min-score", "90", status=1)
    assert (found["score"], found["caught"], found["unreadable"]) == (None, 1, ["old.py"])
    assert site.challenge("--exclude", "old.py")["score"] == 100
