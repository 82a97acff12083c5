"""Holding an agent to the plans inside the user's own session. Start at `events.py`.

The hook runs twice in every turn, so modules that a turn without changes does not need are imported late.
"""
