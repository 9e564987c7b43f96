"""What can go wrong. The user's errors are a different type from our own."""

from collections.abc import Iterator
from contextlib import contextmanager


class Logic2hwError(Exception):
    """A problem that the user can mend. The message has the file, the cause and the remedy."""

    def __init__(self, cause: str, remedy: str, source: str | None = None) -> None:
        super().__init__(cause, remedy)
        self.cause, self.remedy, self.source = cause, remedy, source

    def __str__(self) -> str:
        return f"{self.source + ': ' if self.source else ''}{self.cause}. {self.remedy}"


class InputError(Logic2hwError, ValueError):
    """A model, data or option that cannot be used as it is."""


class ToolError(Logic2hwError):
    """An outside program is missing or did not finish."""

    def __init__(self, cause: str, remedy: str, log: str | None = None) -> None:
        super().__init__(cause, remedy)
        self.log = log  # in the folder that it ran in


class InvariantError(AssertionError):
    """A netlist breaks the rules of the IR: a fault of the code that made it."""


@contextmanager
def about(source: object) -> Iterator[None]:
    """Name `source` in the errors raised inside that name no file yet."""
    try:
        yield
    except Logic2hwError as error:
        error.source = error.source or str(source)
        raise
