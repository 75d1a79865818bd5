"""How much harm a call can do."""
