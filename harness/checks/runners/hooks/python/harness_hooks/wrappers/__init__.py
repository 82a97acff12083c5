"""Programs that stand around a runner which cannot be hooked from inside."""
