"""Runs commands on a cold checkout, and gives a result for each test. It knows no plan."""
