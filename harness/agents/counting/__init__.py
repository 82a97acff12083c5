"""Counting the tokens in transcripts of any size, in bounded memory. Each adapter brings its own Reader."""
