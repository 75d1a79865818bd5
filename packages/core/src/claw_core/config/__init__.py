"""Settings and credentials that come from outside the program."""
