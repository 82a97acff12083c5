"""STATUS and REVIEW files: freshness, VETO and DONE."""
