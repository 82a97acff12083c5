"""Checking the agent's change inside the user's own session.

`state.py` has what is remembered, and `events.py` what happens to it. `trees.py` chooses the base, and
`judge.py` asks `check` about the two trees. `idle.py` answers alone when nothing has changed.
"""
