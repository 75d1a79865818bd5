"""What a session has seen and done: its typed events, the state that they add up to, and the trace."""
