"""A user's project: its settings, its plans and what its files say of how it is built."""
