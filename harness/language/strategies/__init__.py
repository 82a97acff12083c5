"""The ways to read a command, one a file."""
