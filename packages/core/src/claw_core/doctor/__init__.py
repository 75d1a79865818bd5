"""Checking a set-up, and saying how to fix it."""
