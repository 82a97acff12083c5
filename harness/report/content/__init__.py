"""What the reports of a run say, once for the terminal, Markdown and HTML."""
