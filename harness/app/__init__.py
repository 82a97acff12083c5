"""What a user asks for. The command line and `harness.api` both call it."""
