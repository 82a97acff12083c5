"""A run as a Harbor job, with an ATIF trajectory for each trial."""
