"""Problems from public sets and from a git history: one file for each source. Nothing is downloaded."""
