"""Can these gates fail? An empty workspace and mutants tell."""
