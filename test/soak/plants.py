"""Damage that is done on purpose, to show that the checker notices it."""

from collections.abc import Callable, Iterable

from .rig import Rig
from .servers import Client


def lost_row(rig: Rig, client: Client) -> None:
    client.execute("DELETE FROM decoded WHERE id = (SELECT min(id) FROM decoded)")


def repeated_row(rig: Rig, client: Client) -> None:
    client.execute("INSERT INTO appended SELECT * FROM appended LIMIT 1")


def wrong_value(rig: Rig, client: Client) -> None:
    client.execute("UPDATE deduplicated SET amount = amount + 1 WHERE id = (SELECT min(id) FROM deduplicated)")


def lost_dead_letter(rig: Rig, client: Client) -> None:
    client.execute("""
        DELETE FROM kafka_stream.dead_letters
        WHERE id = (SELECT min(id) FROM kafka_stream.dead_letters WHERE stream = 'upserted')""")


def moved_offset(rig: Rig, client: Client) -> None:
    client.call("kafka_stream_stop", "ignored")
    feed = rig.feeds["plain"]
    feed.step()
    client.execute(
        "UPDATE kafka_stream.offsets SET next_offset = next_offset + 1 WHERE stream = 'ignored' AND partition = %s",
        feed.committed[-1].partition,
    )
    client.call("kafka_stream_start", "ignored")


def repeated_outbox_message(rig: Rig, client: Client) -> None:
    client.execute(
        "INSERT INTO published_json SELECT writer, serial FROM written WHERE topic = 'published_json' LIMIT 1"
    )


def lost_outbox_message(rig: Rig, client: Client) -> None:
    client.execute("INSERT INTO written VALUES ('published_avro', 0, 0)")


PLANTS: dict[str, Callable[[Rig, Client], None]] = {
    each.__name__: each
    for each in (
        *(lost_row, repeated_row, wrong_value, lost_dead_letter, moved_offset),
        *(repeated_outbox_message, lost_outbox_message),
    )
}


def plant(rig: Rig, names: Iterable[str]) -> None:
    with rig.client() as client:
        for name in names:
            PLANTS[name](rig, client)
