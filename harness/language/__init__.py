"""One line of text to a workflow. Nothing here runs anything."""
