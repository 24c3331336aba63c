"""Waiting for a condition."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

import pytest

T = TypeVar("T")


def eventually(probe: Callable[[], T], expected: Any = bool, timeout: float = 30) -> T:
    """Returns the first result of `probe` that equals `expected`, or that satisfies it if it is a function."""
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    while True:
        seen = probe()
        if expected(seen) if callable(expected) else seen == expected:
            return seen
        if time.monotonic() > deadline:
            wanted = "still not as wanted" if callable(expected) else f"expected {expected!r}"
            pytest.fail(f"after {timeout} s, {wanted}; last saw {seen!r}")
        time.sleep(0.02)
