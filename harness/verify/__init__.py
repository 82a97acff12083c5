"""Checks on a cold checkout, and their verdicts."""
