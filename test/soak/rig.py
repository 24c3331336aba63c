"""Everything that a campaign runs on, and the load."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from integration.harness import Registry, Topic

from .brokers import Brokers, launched_brokers
from .feeds import Feed
from .messages import PARTITIONS
from .outbox import FORMATS, WRITERS, Writer, create_outbox_tables
from .servers import Client, Pair, running_pair
from .streams import PROFILE, RESETS, STREAMS

LOAD_PERIOD = 0.3


class Rig:
    def __init__(self, seed: int, brokers: Brokers, pair: Pair, stack: ExitStack) -> None:
        self.brokers = brokers
        self.pair = pair
        self.registry = stack.enter_context(closing(Registry(brokers.proxied)))
        self.violations: list[str] = []
        # Odd while the server itself is under a fault, which excuses a slow statement.
        self.server_upsets = 0
        brokers.await_whole()
        topics = sorted({stream.topic for stream in STREAMS})
        self.feeds = {name: Feed(brokers.kafka, name, seed, self.registry) for name in topics}
        self.published = {name: Topic(brokers.kafka, name) for name in FORMATS}
        for topic in self.published.values():
            topic.create(PARTITIONS)
        self.writers = [Writer(stack.enter_context(self.client()), number, seed) for number in range(WRITERS)]
        with self.client() as client:
            client.execute(f"CREATE EXTENSION kafka_stream; {RESETS}")
            self.registry.profile(client, PROFILE)
            create_outbox_tables(client)
            for stream in STREAMS:
                stream.create(client)

    def client(self) -> closing[Client]:
        return closing(Client(self.pair))

    @contextmanager
    def repeating(self, steps: list[Callable[[], None]], period: float) -> Iterator[None]:
        """Runs each step again and again, on a thread of its own."""
        done = threading.Event()

        def repeat(step: Callable[[], None]) -> None:
            try:
                step()
                while not done.wait(period):
                    step()
            except Exception as error:
                self.violations.append(f"{step.__qualname__} failed: {error!r}")

        with ThreadPoolExecutor(len(steps)) as pool:
            pool.map(repeat, steps)
            try:
                yield
            finally:
                done.set()

    @contextmanager
    def under_load(self) -> Iterator[None]:
        steps = [feed.step for feed in self.feeds.values()] + [writer.step for writer in self.writers]
        with self.repeating(list(steps), LOAD_PERIOD):
            yield


@contextmanager
def running_rig(sandbox: Path, directory: Path, seed: int, minutes: float) -> Iterator[Rig]:
    """Leaves only logs and settings in the directory, which the servers' user must be able to reach."""
    with ExitStack() as stack:
        brokers = stack.enter_context(launched_brokers(sandbox / "kafka" / "jars", directory))
        pair = stack.enter_context(running_pair(sandbox, directory, 256 + int(10 * minutes)))
        yield Rig(seed, brokers, pair, stack)
