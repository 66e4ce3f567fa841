"""Keeping the quick suite quick: a check's further cases are left to `make test-slow`."""

import pytest


def slow(*cases):
    """For `parametrize`. A tuple is one case's arguments."""
    return [
        pytest.param(*(case if isinstance(case, tuple) else [case]), marks=pytest.mark.slow)
        for case in cases
    ]
