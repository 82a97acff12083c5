"""Markdown to phases, gates, checks and expectations. Nothing here runs a check."""
