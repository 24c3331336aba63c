"""A hundred streams on a server with default settings."""

from harness import eventually, records

# The background writer notes the running transactions once after any activity.
SERVERS_OWN_WAL_BYTES = 100


def await_a_survey_by_each(db):
    since = db.value("SELECT now()")
    query = """SELECT every(coalesce(live.caught_up_at > %s + interval '1 s', false)) FROM kafka_stream.offsets o
               LEFT JOIN LATERAL kafka_stream.live_partition(o.stream, o.topic, o.partition) live ON true"""
    eventually(lambda: db.value(query, since))


def test_one_blocked_stream_holds_up_no_other_and_idle_ones_write_nothing(server, db, topic, new_stream):
    assert db.value("SELECT setting = boot_val FROM pg_settings WHERE name = 'max_worker_processes'")
    server.configure("autovacuum", "off")
    with db.transaction():
        blocked, *others = (new_stream(topic=topic, name=f"items_{number}", connect=False) for number in range(100))
    running = "SELECT count(*) FROM kafka_stream.status WHERE state = 'running' AND messages = %s"
    eventually(lambda: db.value(running, 0), 100, timeout=60)

    holder = db.session()
    with holder.transaction():
        holder.execute(f"LOCK {blocked.name}")
        for count in (10, 20):
            topic.produce(records(range(count - 10, count)))
            eventually(lambda count=count: db.value(running, count), 99)
            blocked.reaches(blocked_by=[holder.pid], messages=0)
    eventually(lambda: db.value(running, 20), 100)
    for stream in (blocked, *others):
        assert stream.ids() == list(range(20))

    # Even a reader writes WAL when it prunes a page.
    db.execute("VACUUM")
    positions = """SELECT pg_snapshot_xmax(pg_current_snapshot())::text AS xid,
                          pg_current_wal_insert_lsn() - '0/0' AS wal"""
    before = db.row(positions)
    await_a_survey_by_each(db)
    after = db.row(positions)
    assert after.xid == before.xid
    assert after.wal - before.wal <= SERVERS_OWN_WAL_BYTES
