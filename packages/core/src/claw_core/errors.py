"""What claw raises and warns. What can go wrong in a call is an outcome instead."""


class ClawError(Exception):
    """A mistake in set-up. The message names the cause and the fix."""


class ClawWarning(UserWarning):
    """Set-up that works, but probably not as it was meant to."""


class StoreError(ClawError):
    """The store cannot be read or written."""
