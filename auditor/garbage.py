"""Spares work that makes many objects from Python's frequent searches for cycles among them."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

OBJECTS_BETWEEN_SEARCHES = 50_000


@contextmanager
def seldom_collected() -> Iterator[None]:
    """Every so many searches go through all that the libraries have loaded, which is slow."""
    usual = gc.get_threshold()
    gc.set_threshold(usual[0] and max(usual[0], OBJECTS_BETWEEN_SEARCHES))  # 0 means never.
    try:
        yield
    finally:
        gc.set_threshold(*usual)
