"""A benchmark harness for coding agents that believes only the checks it has run itself."""
