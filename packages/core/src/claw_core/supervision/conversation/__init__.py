"""What a session has seen, who said it, and what claw says back."""
