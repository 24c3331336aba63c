"""A broker that is dead or does not answer holds up nothing else. For restarts, see test_exactly_once.py."""

import socket
import time
from contextlib import nullcontext

import pytest
from harness import eventually, raises, records


@pytest.fixture
def closed_port():
    """An address of ours that refuses connections."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{reserved.getsockname()[1]}"


@pytest.mark.parametrize("outage", ["frozen", "never open"])
def test_an_outage_delays_no_administration(server, db, broker, topic, new_stream, closed_port, outage):
    arguments = {} if outage == "frozen" else {"brokers": closed_port, "connect": False}
    doomed = server.database()
    paused, dropped, orphaned = (new_stream(topic=topic, name=name, **arguments) for name in ("a", "b", "c"))
    for stream in (paused, dropped, orphaned, new_stream(topic=topic, session=doomed, **arguments)):
        stream.reaches("running" if outage == "frozen" else "retrying")
    doomed.close()

    with broker.frozen() if outage == "frozen" else nullcontext():
        with db.promptly():
            paused.call("pause")
            dropped.call("drop")
            db.execute("DROP TABLE c")
            db.execute(f"DROP DATABASE {doomed.dbname}")
            paused.call("stop")
        eventually(lambda: server.workers(db), [], timeout=5)

        paused.call("start")
        eventually(lambda: server.workers(db))
        asked_at = time.monotonic()
        server.stop()
        assert time.monotonic() - asked_at < 5


def test_a_frozen_broker_shows_in_status_and_the_stream_recovers_alone(db, broker, stream):
    stream.load(records([1]))
    with broker.frozen():
        db.execute("SET statement_timeout = '200 ms'")
        with raises("statement timeout"):
            stream.reset("earliest")
        db.execute("RESET statement_timeout")
        with raises("timed out.*broker"):
            stream.wait("200 ms")
        assert stream.topic.kafka.brokers in stream.reaches("retrying", lag=None, timeout=60).last_error
    stream.load(records([2]))
    assert stream.ids() == [1, 2]
    stream.reaches("running", lag=0, last_error=None)


def test_a_wrong_address_is_refused_or_can_be_corrected(db, topic, new_stream, closed_port):
    with raises(closed_port), db.transaction():
        new_stream(topic=topic, brokers=closed_port)
    stream = new_stream(topic=topic, brokers=closed_port, connect=False)
    assert closed_port in stream.reaches("retrying", lag=None).last_error
    stream.call("alter", brokers=topic.kafka.brokers)
    stream.load(records([1]))
    assert stream.ids() == [1]
