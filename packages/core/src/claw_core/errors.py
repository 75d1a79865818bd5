"""What claw raises and warns. What can go wrong in a call is an outcome instead."""


class ClawError(Exception):
    """claw is set up or used wrongly, or its store cannot be used. The message names the cause and the fix.

    A tool call that goes wrong does not raise this. It ends in an outcome, such as `Failed`.
    """


class ClawWarning(UserWarning):
    """Warns of a set-up that works, but probably not as it was meant to."""


class StoreError(ClawError):
    """The store cannot be read or written."""


class NotFound(ClawError):
    """There is no such approval, grant, subscription or event, or it is another user's."""
