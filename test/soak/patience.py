"""Waiting for what must happen."""

import time
from collections.abc import Callable

# Beyond anything that a busy machine explains.
PATIENCE = 120
# The longest that the extension may delay a shutdown or a user's DDL.
PROMPT = 5


class Violation(Exception):
    """What must not happen did, or what must did not."""


def await_that(what: str, holds: Callable[[], object], period: float = 0.1) -> None:
    deadline = time.monotonic() + PATIENCE
    while not holds():
        if time.monotonic() > deadline:
            raise Violation(f"waited {PATIENCE} s in vain until {what}")
        time.sleep(period)
