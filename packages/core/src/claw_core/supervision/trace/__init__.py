"""The record of what a supervisor saw and decided."""
