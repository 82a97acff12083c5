"""Repositories, commits and trees."""
