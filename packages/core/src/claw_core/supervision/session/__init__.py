"""A conversation on top of the gate: its messages, its history and its answers."""
