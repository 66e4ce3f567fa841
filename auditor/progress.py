"""The bar that long work draws on standard error, where somebody is watching."""

import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm  # Its notebook bar needs ipywidgets, and warns without them.


def progress_bar(
    items: Iterable[Any] | None = None, *, unit: str, total: int | None = None, wanted: bool = True
) -> Any:
    watched = sys.stderr.isatty() or "ipykernel" in sys.modules
    hidden = not (wanted and watched)
    return tqdm(items, total=total, unit=unit, disable=hidden, leave=False, delay=1, mininterval=1)
