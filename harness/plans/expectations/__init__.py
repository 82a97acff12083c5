"""Reads what a plan expects of a command."""
