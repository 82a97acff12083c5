"""Test runners, and the hooks through which they give a result for each test."""
