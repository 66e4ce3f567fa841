"""Spares work that makes many objects from Python's frequent searches for cycles among them."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager

OBJECTS_BETWEEN_SEARCHES = 50_000
OBJECTS_OF_A_SHORT_COMMAND = 700_000


def collect_seldom_until_exit() -> None:
    """Our libraries make half a million objects as they load, nearly all of which stay.

    Searching them for cycles, then and again at exit, takes a third of a short command's time.
    """
    gc.set_threshold(OBJECTS_OF_A_SHORT_COMMAND)
    gc.callbacks.append(lambda *_: gc.set_threshold(OBJECTS_BETWEEN_SEARCHES))
    atexit.register(gc.freeze)


@contextmanager
def seldom_collected() -> Iterator[None]:
    """Every so many searches go through all that the libraries have loaded, which is slow."""
    usual = gc.get_threshold()
    gc.set_threshold(usual[0] and max(usual[0], OBJECTS_BETWEEN_SEARCHES))  # 0 means never.
    try:
        yield
    finally:
        gc.set_threshold(*usual)
