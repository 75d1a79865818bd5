"""Which tools there are, and what the model is shown of them."""
