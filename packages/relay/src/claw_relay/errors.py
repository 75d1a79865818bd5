"""What can go wrong, by who can mend it."""


class RelayError(Exception):
    """The operator has to act. The text is one line that says how."""


class StoreError(RelayError):
    """The store is failing. What was asked of it may or may not have happened."""


class Invalid(Exception):
    """A client sent something malformed. The text goes back to it."""
