"""These run inside a check, where `harness` cannot be imported. They use only the standard library."""
