"""A connection to Postgres on which every request has a deadline. Importing it needs psycopg."""

import selectors
import time
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import DiagnosticField, ExecStatus, TransactionStatus
from psycopg.pq.abc import PGresult

#: The URL's own options win over these. Keepalives stop a firewall from dropping an idle connection unnoticed.
_DEFAULTS = {"fallback_application_name": "claw", "keepalives_idle": 60}
#: select() cannot watch a descriptor above 1023, and epoll costs a descriptor of its own.
_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)


class PostgresError(Exception):
    """What went wrong, without the details in which Postgres quotes stored values."""

    def __init__(self, message: str, sqlstate: str = "") -> None:
        super().__init__(" ".join(message.split()).rstrip("."))
        self.sqlstate = sqlstate


class PostgresConnection:
    """Keeps no state in its session and prepares nothing, so it works behind a transaction pooler.

    It drives psycopg's libpq wrapper, because a cursor waits without limit for a server that has stalled.
    """

    def __init__(self, url: str, timeout: float) -> None:
        self._timeout = timeout
        try:
            given = conninfo_to_dict(url)
        except (psycopg.Error, ValueError):  # Its message quotes the URL.
            raise PostgresError("the options in its URL are wrong") from None
        options: dict[str, Any] = {**_DEFAULTS, "connect_timeout": round(timeout) or 1, **given}
        options["client_encoding"] = "utf8"
        try:
            self._connection = psycopg.connect(**options)
        except (psycopg.Error, ValueError) as error:
            raise PostgresError(str(error)) from None
        self._libpq = self._connection.pgconn

    def is_usable(self) -> bool:
        # An idle connection has nothing to read, unless the server has said goodbye.
        is_idle = self._libpq.transaction_status == TransactionStatus.IDLE
        return is_idle and not self._is_ready(selectors.EVENT_READ, 0)

    def close(self) -> None:
        self._connection.close()

    def fetch(self, sql: str, *parameters: str) -> str | None:
        """Run SQL as one transaction in one round trip, and give the first value of its last result.

        With parameters, it must be one statement. They travel apart from it, and so stay out of the server's log.
        """
        try:
            if parameters:
                self._libpq.send_query_params(sql.encode(), [text.encode() for text in parameters])
            else:
                self._libpq.send_query(sql.encode())
            results = self._results(time.monotonic() + self._timeout)
        except psycopg.Error as error:
            raise PostgresError(str(error)) from None
        for result in results:  # A commit can fail after its statement has given rows.
            if result.status == ExecStatus.FATAL_ERROR:
                raise _error_of(result)
        value = results[-1].get_value(0, 0) if results[-1].ntuples else None
        return None if value is None else value.decode()

    def _results(self, deadline: float) -> list[PGresult]:
        while self._libpq.flush():
            self._wait(selectors.EVENT_READ | selectors.EVENT_WRITE, deadline)
        results: list[PGresult] = []
        while True:
            while self._libpq.is_busy():
                self._wait(selectors.EVENT_READ, deadline)
            result = self._libpq.get_result()
            if result is None:
                return results
            results.append(result)

    def _wait(self, events: int, deadline: float) -> None:
        if not self._is_ready(events, deadline - time.monotonic()):
            raise TimeoutError
        self._libpq.consume_input()

    def _is_ready(self, events: int, seconds: float) -> bool:
        with _Selector() as selector:
            selector.register(self._libpq.socket, events)
            return bool(selector.select(seconds))


def _error_of(result: PGresult) -> PostgresError:
    message = result.error_field(DiagnosticField.MESSAGE_PRIMARY) or result.error_message
    sqlstate = result.error_field(DiagnosticField.SQLSTATE) or b""
    return PostgresError(message.decode(errors="replace"), sqlstate.decode())
