"""An adapter's handle on one call of the application's own tool."""

from collections.abc import Callable, Mapping
from typing import Any

from claw_core.outcome import Done, Failed, Outcome, Unconfirmed
from claw_core.supervision.audit import reads_as_error
from claw_core.supervision.gate.authorize import Attempt
from claw_core.supervision.gate.failures import reports_cut_off


class Permit:
    """Permission to run one call of the application's own tool. Report its end with exactly one of the methods."""

    def __init__(self, _attempt: Attempt, _note_failure: Callable[[], None]) -> None:
        self._attempt = _attempt
        self._note_failure = _note_failure

    @property
    def arguments(self) -> Mapping[str, Any]:
        """The arguments to run the tool with. A person may have changed them."""
        return self._attempt.call.arguments

    @property
    def note(self) -> str:
        """What the model must be told besides the result. It is empty unless a person changed the arguments."""
        return self._attempt.note

    def note_sub_agent(self) -> None:
        """Note that a model runs inside the tool. The result then counts as its words, and vouches for no value.

        It does not use the store, and may be called more than once.
        """
        self._attempt.has_sub_agent = True

    def succeeded(
        self, value: object, *, structured: object = None, has_attachments: bool = False
    ) -> Outcome:
        """Report that the tool returned, and give the call's outcome.

        Args:
            value: What the model is given. A value that reports an error counts as a failure.
            structured: The same result with its fields, if `value` is only its text.
            has_attachments: Whether the model is also given an image or a file. It counts as untrusted text.
        """
        attempt = self._attempt
        attempt.has_attachments = has_attachments
        if attempt.claim and reads_as_error(value, self.arguments.values()) and reports_cut_off(str(value)):
            return attempt.ran(Unconfirmed(str(value)))
        return attempt.ran(Done(value), structured=None if attempt.has_sub_agent else structured)

    def failed(self, error: BaseException | str, *, before_it_began: bool = False) -> Outcome:
        """Report that the tool failed. The outcome is `Unconfirmed` if a write may have been carried out.

        Args:
            error: The exception that the tool raised, or the text of a result that is marked as an error.
            before_it_began: Whether the framework refused the arguments, so that the tool never started.
        """
        attempt = self._attempt
        if isinstance(error, BaseException):
            outcome = attempt.raised(error, before_it_began=before_it_began)
        else:
            outcome = attempt.ran(
                Unconfirmed(error) if attempt.claim and reports_cut_off(error) else Failed(error)
            )
        if attempt.has_sub_agent:
            # A read may be tried again unasked, and a new sub-agent does not know what this one has written.
            self._note_failure()
        return outcome

    def suspended(self) -> None:
        """Report that the tool has paused the run, so that the framework will start the same call again."""
        self._attempt.release()
