"""From a commit to a prepared folder, opened afresh for checks and for agents."""
