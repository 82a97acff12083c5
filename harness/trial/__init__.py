"""One trial: rounds, watchdog, journal and prompts."""
