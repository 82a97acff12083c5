"""Finds the commands of a plan, and the gates that each counts for."""
