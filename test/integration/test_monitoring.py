"""The relations and metrics that a DBA watches."""

import re

from harness import eventually, raises, records


def test_workers_running_and_exited(db, server, stream):
    stream.load(records(range(5)))
    (worker,) = eventually(lambda: db.rows("SELECT * FROM kafka_stream.workers WHERE rdkafka_stats IS NOT NULL"))
    assert ({worker.pid}, worker.streams, worker.exited_at) == (stream.pids(), ["items"], None)
    assert worker.rdkafka_stats["items"]["rxmsgs"] == 5
    assert worker.started_at <= worker.last_poll_at
    eventually(lambda: db.value("SELECT query FROM pg_stat_activity WHERE pid = %s", worker.pid), 'streams "items"')
    with raises("still running"):
        db.call("kafka_worker_forget", worker.pid)

    server.terminate(worker.pid)
    exited = db.row("SELECT * FROM kafka_stream.workers WHERE pid = %s", worker.pid)
    assert (exited.streams, "administrator command" in exited.exit_reason) == (["items"], True)
    with raises("does not exist"):
        db.session(server.role()).call("kafka_worker_forget", worker.pid)
    db.call("kafka_worker_forget", worker.pid)
    assert worker.pid not in db.column("SELECT pid FROM kafka_stream.workers")


def test_throughput_outlasts_a_stop_but_not_a_drop(db, stream):
    def totals():
        return tuple(db.row("SELECT sum(rows) AS rows, sum(bytes) AS bytes FROM kafka_stream.throughput"))

    stream.load(['{"id":1}', '[{"id":2},{"id":3}]'])
    eventually(totals, (3, 27))
    stream.call("pause")
    stream.topic.produce(records(range(4)))
    eventually(lambda: db.value("SELECT lag FROM kafka_stream.throughput ORDER BY at DESC LIMIT 1"), 4)
    stream.call("stop")
    assert totals() == (3, 27)
    stream.call("drop")
    stream.create(start=False)
    assert totals() == (None, None)


def test_metrics_are_prometheus_text(db, new_stream):
    db.execute("CREATE TABLE items (id int)")
    stream = new_stream(None, name='a "b"\\\n', target="items")
    stream.load([{"id": 1}, {"id": "x"}])
    lines = db.value("SELECT kafka_metrics()").splitlines()
    name = r'stream="a \"b\"\\\n"'
    assert {
        "# TYPE kafka_stream_rows_total counter",
        f"kafka_stream_rejected_total{{{name}}} 1",
        f"kafka_stream_lag{{{name}}} 0",
        f'kafka_stream_state{{{name},state="running"}} 1',
        f'kafka_stream_partition_next_offset{{{name},topic="{stream.topic.name}",partition="0"}} 2',
    } <= set(lines)
    sample = re.compile(r'# (HELP|TYPE) \w+ .+|\w+\{(\w+="([^"\\]|\\.)*",?)+\} [\d.]+')
    assert [line for line in lines if not sample.fullmatch(line)] == []


def test_events_record_ddl_on_the_target(db, new_stream):
    stream = new_stream("id int, a int")
    db.execute("ALTER TABLE items RENAME a TO b; ALTER TABLE items DROP b; ALTER TABLE items ADD c int")
    assert [event.message for event in stream.events("ddl")] == [
        'column "a" was renamed to "b"',
        'column "b" was dropped',
        'column "c" was added',
    ]
