"""Errors that a user can put right. Each message is one sentence that names the cause."""

from enum import IntEnum

RESUMES = "The same command takes up where this one stopped."
TAKEN_OVER = "Another process has taken over this work."


class ExitStatus(IntEnum):
    DONE = 0
    INTERNAL_ERROR = 1
    BAD_INPUT = 2
    FOUND_SOMETHING = 3
    INCOMPLETE = 4
    OUTPUT_CLOSED = 141
    """What a shell reports of any program whose reader, such as `head`, has gone."""


class AuditorError(Exception):
    """Bad usage or input. The message is one sentence, and `exit_status` is the command's.

    Examples
    --------
    >>> try:
    ...     auditor.run("lender", new, sample=0)
    ... except auditor.AuditorError as error:
    ...     print(int(error.exit_status))
    2
    """

    exit_status = ExitStatus.BAD_INPUT

    def _render_traceback_(self) -> list[str]:
        """What a notebook shows. A library's error behind this one may quote a record or a URL."""
        return [f"{type(self).__name__}: {self}"]


class TableError(AuditorError):
    """A table cannot be read, or is not the one expected."""


class ModelError(AuditorError):
    """A model cannot be loaded or reached, or does not fit its table."""


class RowsRejectedError(ModelError):
    """A working model refused some of the rows that it was given."""


class ChangedModelError(ModelError):
    """A model no longer answers as it did when it was added."""


class StoreError(AuditorError):
    """The database cannot be reached, or has another schema."""


class NotFoundError(AuditorError):
    """The database holds no such model, run or record."""


class UsageError(AuditorError):
    """An option or a settings file holds something that cannot be used."""


class MissingFontError(UsageError):
    """A report holds a character that no installed font has, so it cannot be a PDF/A."""


class IncompleteError(AuditorError):
    """The work was cut short, and the same call takes it up."""

    exit_status = ExitStatus.INCOMPLETE


class UnavailableError(ModelError, IncompleteError):
    """A served model failed, or another answered in its place. It may come back."""

    def __str__(self) -> str:
        return f"{self.args[0]} Once the model is back, the same command does what is missing."


class BusyError(IncompleteError):
    """Another process is doing this very work."""
