"""One use of a cassette: whether it records, and what happens at its end."""

import os
import re
import warnings
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from claw_core.config.places import environment
from claw_core.errors import ClawError, ClawWarning
from claw_core.testing.cassettes import file
from claw_core.testing.cassettes.assertions import CallAssertions, CassetteError
from claw_core.testing.cassettes.interception import intercept, require_no_cassette
from claw_core.testing.cassettes.playback import IgnoreRules, describe
from claw_core.testing.cassettes.recorder import Recorder
from claw_core.testing.cassettes.scrubbing import Scrubber, UserAliases, as_text

_Texts = Iterable[str | re.Pattern[str]]


def _listed(given: _Texts, option: str) -> list[str | re.Pattern[str]]:
    listed: list[str | re.Pattern[str]] = [given] if isinstance(given, str | re.Pattern) else list(given)
    if not all(isinstance(item, re.Pattern) or (isinstance(item, str) and item.strip()) for item in listed):
        raise ClawError(f"{option} takes a list of text that is not empty, and of compiled patterns.")
    return listed


def _choice(given: str, option: str, *choices: str) -> str:
    if (choice := str(given).strip().lower()) not in choices:
        raise ClawError(f"{option} must be one of {', '.join(choices)}, not {given!r}.")
    return choice


class Cassette(CallAssertions):
    """The context manager that `cassette` returns. That function describes the arguments."""

    def __init__(
        self, path: str | os.PathLike[str], record: str, *, ignore: _Texts, redact: _Texts, model: str
    ) -> None:
        super().__init__()
        self.path = Path(path).expanduser().absolute()
        self._record = _choice(record, "record", "once", "none", "all")
        self._takes_all_http = _choice(model, "model", "pass", "record") == "record"
        self._ignore_rules = IgnoreRules(_listed(ignore, "ignore"))
        self._redactions = _listed(redact, "redact")
        self._patches = ExitStack()

    @property
    def is_recording(self) -> bool:
        """Whether this run makes real requests and records them."""
        return not self._recorder.is_replaying

    @property
    def unplayed(self) -> list[str]:
        """The recordings that no request has asked for so far."""
        return list(map(describe, self._recorder.playback.unplayed))

    def __enter__(self) -> Self:
        __tracebackhide__ = True
        require_no_cassette()
        recorded = self._recorded()
        users = UserAliases(as_text(recorded.interactions) if recorded else "")
        scrubber = Scrubber(
            self._redactions, users, recorded.redaction if recorded else file.REDACTION_VERSION
        )
        self.calls.clear()
        self._recorder = Recorder(recorded, scrubber, self._ignore_rules, self.calls, self._offered)
        self._patches = intercept(self._recorder, all_http=self._takes_all_http)
        return self

    def _recorded(self) -> file.CassetteData | None:
        __tracebackhide__ = True
        if self._record == "all":
            return None
        if self.path.exists():
            return file.read(self.path)
        is_ci = (environment("CI") or "0").lower() not in ("0", "false", "no")
        if self._record == "none" or is_ci:
            fix = 'Record it with record="once", or with pytest --record-mode=once'
            where = ", outside CI" if is_ci else ""
            raise CassetteError(f"There is no cassette {self.path}. {fix}{where}, and commit it.")
        return None

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        __tracebackhide__ = True
        if isinstance(error, Exception | None):
            self.close(passed=error is None)
        else:  # Ctrl+C, or a skip: no miss should take its place.
            self._patches.close()

    def close(self, *, passed: bool) -> None:
        """End the cassette, and then save it or warn of the recordings that were not played.

        Args:
            passed: Whether the test passed. If it did not, the old file stays.
        """
        __tracebackhide__ = True
        self._patches.close()
        self.raise_misses()
        if passed and self.is_recording:
            self._save()
        elif passed and self.unplayed:
            report = f"{self.path} has recordings that were not played: {', '.join(self.unplayed)}."
            warnings.warn(report, ClawWarning, stacklevel=3)

    def raise_misses(self) -> None:
        """Raise `CassetteError` if a request had no recording, even if the agent swallowed the first error."""
        __tracebackhide__ = True
        if misses := list(dict.fromkeys(self._recorder.misses)):
            self._recorder.misses.clear()
            raise CassetteError(
                f"{self.path} has no recording of a request. "
                + "\n\n".join(misses[:3])
                + '\nIf this is meant, record it again: record="all", or pytest --record-mode=all. '
                "If an argument differs on each run, name it in ignore=."
            ) from None

    def _save(self) -> None:
        __tracebackhide__ = True
        contents, scrubber = self._recorder.contents(), self._recorder.scrubber
        if leak := scrubber.leak_in([contents.interactions, contents.catalogs]):
            places = [describe(i["request"]) for i in contents.interactions if scrubber.leak_in(i)]
            raise CassetteError(
                f"{self.path} was not written: {places[0] if places else 'a tool definition'} still holds {leak}. "
                "Add a pattern for that text to redact=."
            )
        file.write(self.path, contents)
