"""Faults of the brokers, the way to them, and the registry."""

import signal
import time
from contextlib import ExitStack

from integration.harness.proxy import END_TRANSACTION, PRODUCE

from .fault import Fault, Missed, Strike
from .leaders import move_leaders

FETCH = 1
COMMIT_OFFSETS_IN_TRANSACTION = 28


def _restart_broker(strike: Strike, how: signal.Signals) -> str:
    node = strike.random.choice(strike.rig.brokers.nodes)
    node.signal(how)
    node.start()
    # Until its session has expired, a killed broker still counts as in sync.
    time.sleep(4)
    strike.rig.brokers.await_whole()
    return f"broker {node.number}"


def kill_broker(strike: Strike) -> str:
    return _restart_broker(strike, signal.SIGKILL)


def restart_broker(strike: Strike) -> str:
    return _restart_broker(strike, signal.SIGTERM)


def freeze_broker(strike: Strike) -> str:
    """Half of the time, it loses its partitions and wakes believing that it still leads them."""
    node = strike.random.choice(strike.rig.brokers.nodes)
    node.signal(signal.SIGSTOP)
    strike.linger(6)
    node.signal(signal.SIGCONT)
    strike.rig.brokers.await_whole()
    return f"broker {node.number}"


def change_leaders(strike: Strike) -> str:
    return move_leaders(strike.rig.brokers, strike.random)


def cut_connections(strike: Strike) -> str:
    proxies = strike.random.sample(strike.rig.brokers.proxies, strike.random.randint(1, 3))
    count = sum(proxy.cut() for proxy in proxies)
    if not count:
        raise Missed
    return f"{count} connections"


def lose_requests(strike: Strike) -> str:
    """Or only their answers, which leaves the client in doubt."""
    kind = strike.random.choice([FETCH, PRODUCE, COMMIT_OFFSETS_IN_TRANSACTION, END_TRANSACTION, END_TRANSACTION])
    delivers = strike.random.random() < 0.6
    with ExitStack() as stack:
        silent = [stack.enter_context(proxy.silent(kind, delivers)) for proxy in strike.rig.brokers.proxies]
        strike.linger()
    if not any(silent):
        raise Missed
    return f"{'answers to' if delivers else 'requests of'} kind {kind}"


def registry_outage(strike: Strike) -> str:
    registry = strike.rig.registry
    outages = {"refusing": registry.refusing(), "hanging": registry.hanging(), "failing": registry.answering(503)}
    how = strike.random.choice(list(outages))
    with outages[how]:
        strike.linger(3)
    return how


KAFKA_FAULTS = [
    Fault(kill_broker, 1, "brokers"),
    Fault(restart_broker, 1, "brokers"),
    Fault(freeze_broker, 1, "brokers"),
    Fault(change_leaders, 6, "brokers"),
    Fault(cut_connections, 7),
    Fault(lose_requests, 6, "proxies"),
    Fault(registry_outage, 4, "registry"),
]
