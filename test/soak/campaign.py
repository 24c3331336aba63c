"""Dealing out the faults."""

import time
from collections import Counter
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from random import Random
from threading import Lock

from .admin_faults import ADMIN_FAULTS
from .fault import Fault, Missed, Strike
from .kafka_faults import KAFKA_FAULTS
from .monitor import Monitor
from .patience import Violation, await_that
from .rig import Rig
from .server_faults import DISK_FAULTS, SERVER_FAULTS
from .streams import STREAMS, Stream

# Once a partition has stood still for so long, faults cease: a later one could hide that it was stuck.
STALL = 10
LONGEST_WAIT_FOR_LOADING = 4
MOST_AT_ONCE = 4
FAULTS = {fault.name: fault for fault in SERVER_FAULTS + DISK_FAULTS + KAFKA_FAULTS + ADMIN_FAULTS}


def say(text: str) -> None:
    print(f"{time.strftime('%H:%M:%S')} {text}\n", end="", flush=True)


@dataclass
class Tally:
    faults: Counter[str] = field(default_factory=Counter)
    after_progress: int = 0
    streams_loading: int = 0
    overlapping: int = 0
    recoveries: list[float] = field(default_factory=list)

    def describe(self) -> str:
        total = self.faults.total()
        share = 1 / max(total, 1)
        return "\n".join(
            [
                f"{total} faults: {', '.join(f'{name} {count}' for name, count in sorted(self.faults.items()))}",
                f"{self.after_progress * share:.1%} came after a batch had committed since the one before, "
                f"and {self.overlapping * share:.1%} during another",
                f"{self.streams_loading * share:.1f} of {len(STREAMS)} streams were loading at the average fault",
                f"{len(self.recoveries)} stalls of {STALL} s; the longest took another "
                f"{max(self.recoveries, default=0):.1f} s once the faults had ceased",
            ]
        )


class Campaign:
    """The seed decides the messages, the order of the deck and each fault's choices; timing is the machine's."""

    def __init__(self, rig: Rig, seed: int, kinds: Iterable[str] = FAULTS) -> None:
        self.tally = Tally()
        self._rig = rig
        self._seed = seed
        self._random = Random(seed)
        self._faults = [FAULTS[kind] for kind in kinds]
        if not (rig.pair.primary.volume.is_mounted and rig.pair.standby.volume.is_mounted):
            self._faults = [fault for fault in self._faults if fault not in DISK_FAULTS]
            say("A full disk is left out, as mounting a volume for it is not allowed here")
        # A short run has one of each.
        self._deck = self._random.sample(self._faults, len(self._faults))
        self._active: dict[int, str | None] = {}
        self._lock = Lock()
        self._dealt = 0
        self._dealt_at = 0.0

    def run(self, minutes: float, faults: int) -> None:
        rig = self._rig
        with rig.client() as client, rig.under_load():
            monitor = Monitor(rig, client)
            with rig.repeating([monitor.step], 0.2), ThreadPoolExecutor(MOST_AT_ONCE) as pool:
                await_that("every stream is loading", lambda: len(monitor.loading()) == len(STREAMS))
                deadline = time.monotonic() + 60 * minutes
                try:
                    while time.monotonic() < deadline and not rig.violations and self.tally.faults.total() < faults:
                        self._await_loading(monitor)
                        self._deal(monitor, pool)
                        time.sleep(self._random.uniform(0.05, 0.6))
                except Violation as violation:
                    rig.violations.append(str(violation))

    def _await_loading(self, monitor: Monitor) -> None:
        stalled_at = time.monotonic()
        if stalled := monitor.still_since(stalled_at - STALL):
            say(f"Stalled: {monitor.explain(stalled)}")
            await_that("the faults have ended", lambda: not self._active)
            calm_at = time.monotonic()
            await_that(f"{stalled} recover", lambda: self._rig.violations or not monitor.still_since(stalled_at))
            self.tally.recoveries.append(time.monotonic() - calm_at)
            say(f"Recovered {self.tally.recoveries[-1]:.1f} s after the last fault ended")
        give_up_at = time.monotonic() + LONGEST_WAIT_FOR_LOADING
        await_that(
            "streams are loading",
            lambda: (
                (monitor.loading(self._dealt_at) and len(monitor.loading()) > len(STREAMS) / 2)
                or (time.monotonic() > give_up_at and "server" not in self._active.values())
            ),
        )

    def _deal(self, monitor: Monitor, pool: ThreadPoolExecutor) -> None:
        with self._lock:
            taken = set(self._active.values()) - {None}
        if len(self._active) >= MOST_AT_ONCE:
            return
        # A card waits while what it takes is in use, and the next deck comes in under the last few.
        if len(self._deck) < 8:
            cards = [fault for fault in self._faults for _ in range(fault.weight)]
            self._deck += self._random.sample(cards, len(cards))
        fault = next((card for card in self._deck if card.takes not in taken), None)
        if fault is None:
            return
        self._deck.remove(fault)
        self._dealt += 1
        random = Random(f"{self._seed} {self._dealt}")
        loading = monitor.loading()
        free = [stream for stream in random.sample(STREAMS, len(STREAMS)) if stream.name not in taken]
        victim = next((stream for stream in free if stream in loading), free[0])
        setting = Tally(Counter([fault.name]), bool(monitor.loading(self._dealt_at)), len(loading), bool(self._active))
        self._dealt_at = time.monotonic()
        with self._lock:
            self._active[self._dealt] = victim.name if fault.takes == "stream" else fault.takes
        pool.submit(self._inflict, self._dealt, fault, random, victim, setting)

    def _inflict(self, number: int, fault: Fault, random: Random, victim: Stream, setting: Tally) -> None:
        title = f"#{number} {fault.name}{f' {victim.name}' if fault.takes == 'stream' else ''}"
        began = time.monotonic()
        if fault.takes == "server":
            self._rig.server_upsets += 1
        try:
            with self._rig.client() as client:
                remark = fault.inflict(Strike(self._rig, random, victim, client))
            say(f"{title}{f' ({remark})' if remark else ''} took {time.monotonic() - began:.1f} s")
            with self._lock:
                self.tally.faults += setting.faults
                self.tally.after_progress += setting.after_progress
                self.tally.streams_loading += setting.streams_loading
                self.tally.overlapping += setting.overlapping
        except Missed:
            say(f"{title} hit nothing")
            self._deck.append(fault)
        except Exception as error:
            self._rig.violations.append(f"{title}: {error!r}")
        finally:
            if fault.takes == "server":
                self._rig.server_upsets += 1
            with self._lock:
                del self._active[number]
