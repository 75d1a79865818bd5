"""Checking a set-up, and saying how to mend it."""
