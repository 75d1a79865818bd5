"""How a tool or an app fails."""

from typing import Literal


class AppError(Exception):
    """400: the tool refuses its arguments. 404: there is no such thing. 422: the app refuses a value."""

    def __init__(self, status: Literal[400, 404, 422], message: str) -> None:
        super().__init__(message)
        self.status = status
