"""Editing a tree, and naming its files by patterns."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.system.git.plumbing import Git
from harness.system.git.trees import covered, edit_tree, store, write_tree

PATHS = st.lists(st.sampled_from(["a", "b c", ":*"]), min_size=1, max_size=3).map("/".join)


@settings(derandomize=True, deadline=None, database=None, max_examples=40)
@given(st.lists(PATHS, max_size=6), st.lists(PATHS, min_size=1, max_size=3), st.lists(PATHS, max_size=2))
def test_files_are_put_in_and_taken_out(tmp_path_factory, paths, removed, added):
    git = Git.create(tmp_path_factory.mktemp("git"))
    contents = store(git, {"old": "old", "new": "new"})
    commit = git.commit(write_tree(git, dict.fromkeys(paths, contents["old"])), "Start")
    new = git.tree(write_tree(git, dict.fromkeys(added, contents["new"])))
    kept = {path: entry for path, entry in git.tree(commit).items() if path not in removed}
    assert edit_tree(git, commit, dict.fromkeys(removed) | new) == write_tree(git, kept | new)


@pytest.mark.parametrize(
    ("pattern", "named", "others"),
    [
        ("src", ["src", "src/a/b"], ["src2", "a/src"]),
        ("*.py", ["a.py", "a.py/b"], ["a/b.py", "a.pyc"]),
        ("**/req*.txt", ["req.txt", "a/b/req-dev.txt"], ["req/a.txt"]),
        ("a/**/b", ["a/b", "a/x/y/b/c"], ["a/xb"]),
        ("a/**", ["a/b", "a/b/c"], ["a"]),
        ("a[!x]?", ["abc"], ["axc", "a/c", "ab/c"]),
        ("[id].tsx", ["[id].tsx", "i.tsx"], ["id.tsx"]),
    ],
)
def test_patterns(pattern, named, others):
    assert [path for path in named + others if covered(path, [pattern])] == named
