"""What agents are benchmarked on, and how their work is graded."""
