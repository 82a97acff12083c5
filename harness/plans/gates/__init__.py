"""Finds the gates of a plan, and names them."""
