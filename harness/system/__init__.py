"""Git, processes, the sandbox and files. Nothing here knows of plans."""
