"""What a fault is."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from random import Random
from typing import Literal

from .patience import PROMPT, Violation
from .rig import Rig
from .servers import Client
from .streams import Stream


class Missed(Exception):
    """There was nothing to hit, so the fault does not count."""


@dataclass
class Strike:
    """One occurrence of a fault. `stream` is its victim, if it needs one."""

    rig: Rig
    random: Random
    stream: Stream
    client: Client

    def linger(self, longest: float = 2) -> None:
        time.sleep(self.random.uniform(0.3, longest))

    @contextmanager
    def promptly(self, what: str) -> Iterator[None]:
        upsets, began = self.rig.server_upsets, time.monotonic()
        yield
        taken = time.monotonic() - began
        if taken > PROMPT and upsets % 2 == 0 and upsets == self.rig.server_upsets:
            raise Violation(f"{what} was held up for {taken:.1f} s")


@dataclass(frozen=True)
class Fault:
    """Faults overlap unless they take the same thing. `inflict` undoes the harm, and may return a remark."""

    inflict: Callable[[Strike], str | None]
    weight: int
    takes: Literal["server", "brokers", "proxies", "registry", "stream"] | None = None

    @property
    def name(self) -> str:
        return self.inflict.__name__
