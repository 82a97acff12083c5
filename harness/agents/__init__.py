"""One adapter for each agent CLI, behind one small protocol."""
