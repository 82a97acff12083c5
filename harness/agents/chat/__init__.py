"""The built-in `chat` agent: one request a turn to a Chat Completions endpoint."""
