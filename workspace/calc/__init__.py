"""A calculator in three steps: text to tokens, tokens to a tree, the tree to a number."""
