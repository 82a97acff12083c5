"""The record of a trial, from which it is resumed and reported."""
