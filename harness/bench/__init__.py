"""Variants times repeats, here or on a cluster, and their statistics."""
