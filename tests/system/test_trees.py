"""Editing only some folders of a tree gives what writing all of it gives."""

from hypothesis import given, settings
from hypothesis import strategies as st

from harness.system.git.plumbing import Git
from harness.system.git.trees import edit_tree, store, write_tree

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
