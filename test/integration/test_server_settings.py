"""A database's own settings must not change what is loaded or published."""

from harness import Stream

ODD_SETTINGS = {
    "array_nulls": "off",
    "backslash_quote": "off",
    "bytea_output": "escape",
    "DateStyle": "German, DMY",
    "default_transaction_isolation": "serializable",
    "extra_float_digits": "-10",
    "IntervalStyle": "sql_standard",
    "quote_all_identifiers": "on",
    "standard_conforming_strings": "off",
    "transform_null_equals": "on",
}
COLUMNS = "id int PRIMARY KEY, tags text[], ratio float8, day date, span interval, blob bytea, path text"
MESSAGE = {
    "id": 1,
    "tags": '{NULL,"NULL"}',
    "ratio": 0.1234567890123,
    "day": "2024-02-03",
    "span": "-1 2:03:04",
    "blob": "\\x005c",
    "path": "a\\b'",
}
EXPECTED = r"""ROW(1, ARRAY[NULL, 'NULL'], 0.1234567890123::float8, date '2024-02-03', interval '-1 day +2:03:04',
    '\x005c'::bytea, 'a\b'''::text)"""


def test_values_go_in_and_out_unchanged(db, kafka, topic):
    db.execute(f"CREATE TABLE items ({COLUMNS})")
    db.configure(ODD_SETTINGS)
    odd = db.session()
    odd.call("kafka_profile_create", "prod", kafka.brokers)
    stream = Stream(odd, "items", topic).create(profile="prod", mode="upsert")
    stream.load([{"id": 1}, MESSAGE, {"id": "one"}])
    assert db.rows(f"SELECT items = {EXPECTED} FROM items") == [(True,)]
    assert [letter.message_offset for letter in Stream(db, "items", topic).dead_letters()] == [2]

    columns = COLUMNS.replace(" PRIMARY KEY", "")
    odd.execute(f"CREATE FOREIGN TABLE out ({columns}) SERVER prod OPTIONS (topic %s)", kafka.topic().name)
    odd.execute("INSERT INTO out TABLE items")
    odd.execute("SELECT FROM kafka_outbox_wait()")
    odd.execute("CREATE TABLE public.returned AS TABLE out")
    assert db.rows(f"SELECT returned = {EXPECTED} FROM returned") == [(True,)]
