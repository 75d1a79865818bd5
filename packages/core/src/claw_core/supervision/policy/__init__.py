"""What a supervisor holds: the rules, and the hooks that apply them."""
