"""Counts work, as tests time nothing."""

import sys
from contextlib import contextmanager
from itertools import count

import pytest


@contextmanager
def at_most_calls(most):
    """Fails if the block calls more functions than this: a measure of work that does not depend on the machine."""
    calls = count()

    def on_event(_frame, event, _argument):
        if event in ("call", "c_call") and next(calls) > most:
            pytest.fail(f"More than {most:,} functions were called.")  # which no `except Exception` can swallow

    sys.setprofile(on_event)
    try:
        yield
    finally:
        sys.setprofile(None)
    assert next(calls) <= most
