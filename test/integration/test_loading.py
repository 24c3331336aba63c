"""What a stream loads, and from where."""

from datetime import UTC, datetime
from decimal import Decimal


def test_csv_with_epoch_times_needs_no_mapping(db, new_stream):
    stream = new_stream(
        "id int, city text, price numeric, ok bool, s timestamptz, ms timestamptz, us timestamptz", format="csv"
    )
    stream.load(["1,Beijing,123.05,true,1651043583,1651043583123,1651043583123456"])
    times = [datetime(2022, 4, 27, 7, 13, 3, micros, UTC) for micros in (0, 123000, 123456)]
    assert db.rows("TABLE items") == [(1, "Beijing", Decimal("123.05"), True, *times)]
