"""Guards the tests that the work started with."""
