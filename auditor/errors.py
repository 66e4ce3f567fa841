"""Errors that a user can put right. Each message is one sentence that names the cause."""


class AuditorError(Exception):
    """Bad usage or input; the command line exits with status 2."""

    def _render_traceback_(self) -> list[str]:
        """What a notebook shows. A library's error behind this one may quote a record or a URL."""
        return [f"{type(self).__name__}: {self}"]


class TableError(AuditorError):
    """A table cannot be read, or is not the one expected."""


class ModelError(AuditorError):
    """A model cannot be loaded or reached, or does not fit its table."""


class RowsRejectedError(ModelError):
    """A working model refused some of the rows that it was given."""


class StoreError(AuditorError):
    """The database cannot be reached, or has another schema."""


class NotFoundError(AuditorError):
    """The database holds no such model, run or record."""


class UsageError(AuditorError):
    """An option or a settings file holds something that cannot be used."""


class BusyError(AuditorError):
    """Another process is doing this very work; the command line exits with status 4."""
