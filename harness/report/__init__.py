"""Everything that people read: terminal, Markdown, HTML, CSV and JUnit."""
