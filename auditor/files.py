"""Where a user's own files live, and writing one whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from secrets import token_hex
from typing import BinaryIO

from platformdirs import user_config_path

from auditor.errors import UsageError

PathLike = str | os.PathLike[str]


def configuration_folder() -> Path:
    own = os.environ.get("AUDITOR_CONFIG_DIR")
    return Path(own) if own else user_config_path("auditor", appauthor=False)


def with_home(path: PathLike) -> Path:
    """Expands `~`, but leaves an unknown user's `~name` as it is, where pathlib would raise."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def write_file(path: PathLike, content: bytes, *, private: bool = False) -> Path:
    with writing_file(path, private=private) as file:
        file.write(content)
    return with_home(path)


@contextmanager
def writing_file(path: PathLike, *, private: bool = False) -> Iterator[BinaryIO]:
    """A `private` file, which is about a person, can be read by its owner alone."""
    path = with_home(path)
    partial = path.with_name(f".{token_hex(8)}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.touch(mode=0o600 if private else 0o666, exist_ok=False)
        try:
            with partial.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())  # Or a power cut could leave the name on an empty file.
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise UsageError(f"{path} cannot be written: {error.strerror}.") from error
