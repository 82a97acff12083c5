"""Runs one tree's tests on another tree's code, and compares."""
