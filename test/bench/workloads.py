"""What is measured. A new workload is one entry here."""

from dataclasses import replace
from datetime import timedelta
from itertools import pairwise

from . import (
    cancel,
    datasets,
    endurance,
    freshness,
    growth,
    idle,
    latency,
    limits,
    memory,
    peers,
    publish,
    shapes,
    snapshot,
    throughput,
)

Workload = (
    throughput.Workload
    | freshness.Workload
    | memory.Workload
    | idle.Workload
    | latency.Workload
    | publish.Workload
    | limits.Workload
    | growth.Workload
    | cancel.Workload
    | endurance.Workload
    | snapshot.Workload
)

PRIMARY_KEY = ", PRIMARY KEY (id)"
FLOOR = 1.2
"""The least ratio to the fastest peer that can run a workload."""


def _upsert(
    name: str, peer: peers.Peer, target_ratio: float, dataset: datasets.Dataset = datasets.JSON_ORDERS
) -> throughput.Workload:
    return throughput.Workload(name, dataset, peer, target_ratio, mode="upsert", constraints=PRIMARY_KEY)


def _changes(name: str, dataset: datasets.Dataset) -> throughput.Workload:
    return replace(_upsert(name, peers.JSON_UPSERT_STREAM, 0.7, dataset), row_weight=2)


def _with_bad_messages(name: str, dataset: datasets.Dataset, constraints: str = "") -> throughput.Workload:
    return throughput.Workload(name, dataset, peers.CLEAN_STREAM, 0.5, constraints=constraints, row_weight=2)


def _partitions(count: int, length: timedelta) -> tuple[str, ...]:
    return tuple(
        f"CREATE TABLE target_{low:%Y%m%d%H} PARTITION OF target FOR VALUES FROM ('{low}') TO ('{high}')"
        for low, high in pairwise(datasets.FIRST_HOUR + number * length for number in range(count + 1))
    )


def _partitioned(name: str, dataset: datasets.Dataset, made_beforehand: int) -> throughput.Workload:
    return throughput.Workload(
        name,
        dataset,
        peers.our_stream("a plain table", dataset),
        0.7,
        options='{"partition_interval": "1 hour", "max_partitions": 10000}',
        partition_by="RANGE (placed_at)",
        partitions=_partitions(made_beforehand, timedelta(hours=1)),
        peer_is_unpartitioned=True,
    )


def _row_trigger(when: str, action: str) -> tuple[str, ...]:
    return (
        f"CREATE OR REPLACE FUNCTION on_row() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN {action}; RETURN NEW; END'",
        f"CREATE TRIGGER on_row {when} INSERT ON target FOR EACH ROW EXECUTE FUNCTION on_row()",
    )


CSV = throughput.Workload("csv", datasets.CSV_ORDERS, peers.COPY_CSV, FLOOR)

THROUGHPUT_WORKLOADS = [
    replace(CSV, target_ratio=2.5),
    throughput.Workload("json", datasets.JSON_ORDERS, peers.COPY_JSON_ORDERS, target_ratio=5),
    throughput.Workload("binary-copy", datasets.JSON_ORDERS, peers.BINARY_COPY, target_ratio=0.9),
    throughput.Workload("connect-append", datasets.JSON_ORDERS, peers.JDBC_APPEND, target_ratio=10),
    _upsert("connect-upsert", peers.JDBC_UPSERT, 4),
    _upsert("hot-keys-jdbc", peers.JDBC_UPSERT, FLOOR, datasets.HOT_ORDERS),
    _upsert("hot-keys-kcat", peers.COPY_LATEST_JSON_ORDERS, FLOOR, datasets.HOT_ORDERS),
    replace(CSV, name="primary-key", constraints=PRIMARY_KEY),
    replace(
        CSV,
        name="daily-partitions",
        dataset=datasets.CSV_ORDERS_BY_DAY,
        partition_by="RANGE (placed_at)",
        partitions=_partitions(datasets.DAYS, timedelta(days=1)),
    ),
    replace(CSV, name="before-trigger", setup=_row_trigger("BEFORE", "NEW.amount := NEW.amount * 2"), row_weight=2),
    replace(
        CSV,
        name="after-trigger",
        setup=(
            "DROP TABLE IF EXISTS audit",
            "CREATE TABLE audit (id int)",
            *_row_trigger("AFTER", "INSERT INTO audit VALUES (NEW.id)"),
        ),
        filled_tables=("target", "audit"),
        row_weight=2,
    ),
    replace(CSV, name="kafka-1", topic_partitions=1),
    replace(CSV, name="kafka-200", topic_partitions=200),
    replace(CSV, name="parallel-copy", peer=peers.PARALLEL_COPY_CSV),
    replace(CSV, name="two-workers", peer=peers.PARALLEL_COPY_CSV, options='{"workers": 2}', topic_partitions=2),
    replace(CSV, name="short", row_weight=200),
    replace(CSV, name="long", copies=memory.COPIES),
    throughput.Workload("wide-csv", shapes.WIDE_CSV, peers.COPY_CSV, FLOOR, row_weight=10),
    throughput.Workload("wide-json", shapes.WIDE_JSON, peers.COPY_JSON_BY_NAME, FLOOR, row_weight=10),
    throughput.Workload("nested", shapes.NESTED_EVENTS, peers.COPY_JSON_BY_NAME, FLOOR, row_weight=20),
    throughput.Workload("large", shapes.LARGE_TEXTS, peers.COPY_CSV, FLOOR, row_weight=10_000),
    throughput.Workload("avro", datasets.AVRO_ORDERS, peers.JSON_STREAM, target_ratio=1, row_weight=2),
    throughput.Workload("protobuf", datasets.PROTOBUF_ORDERS, peers.JSON_STREAM, target_ratio=0.7, row_weight=2),
    _upsert("upsert-new", peers.LOCAL_UPSERT, 1.5),
    replace(
        _upsert("upsert-existing", peers.LOCAL_UPSERT, 0.9),
        setup=("INSERT INTO target (id) SELECT id FROM source", "VACUUM (ANALYZE) target"),
        row_weight=2,
    ),
    _changes("debezium-json", datasets.JSON_CHANGES),
    _changes("debezium-avro", datasets.AVRO_CHANGES),
    _with_bad_messages("bad-value", datasets.UNREADABLE_AMOUNTS),
    _with_bad_messages("bad-check", datasets.NEGATIVE_AMOUNTS, ", CHECK (amount >= 0)"),
    _with_bad_messages("bad-unique", datasets.REPEATED_ORDERS, PRIMARY_KEY),
    _partitioned("partitions-ordered", datasets.ORDERS_BY_HOUR, made_beforehand=datasets.HOURS),
    _partitioned("partitions-scattered", datasets.SCATTERED_ORDERS, made_beforehand=datasets.HOURS),
    _partitioned("partitions-on-demand", datasets.ORDERS_BY_HOUR, made_beforehand=0),
    throughput.Workload("select", datasets.JSON_ORDERS, peers.JSON_STREAM, target_ratio=1, counted_column="id"),
]

FRESHNESS_WORKLOADS = [
    freshness.Workload("visible", "produce to visible", freshness.produce_to_visible, 99, target_seconds=0.05),
    freshness.Workload("first-row", "create to first row", freshness.create_to_first_row, 50, target_seconds=0.3),
]

MEMORY_WORKLOADS = [
    memory.Workload("backlog", datasets.CSV_ORDERS, partitions=4, compression="lz4", compares_lengths=True),
    memory.Workload("locked", datasets.REPETITIVE_LOGS, partitions=90, compression="zstd", locked_seconds=15),
]

IDLE_WORKLOADS = [idle.Workload("idle", streams=100, seconds=30, target_cores=0.05)]

LATENCY_WORKLOADS = [
    latency.Workload("look", partitions=4, target_seconds=1),
    latency.Workload("look-wide", partitions=200, target_seconds=1),
]

BOUNDS_WORKLOADS: list[Workload] = [
    limits.Workload("limits", target_seconds=2),
    growth.Workload("growth", tolerated_ratio=20),
    cancel.Workload("cancel", target_seconds=5),
    endurance.Workload("many-messages", endurance.messages),
    endurance.Workload("many-streams", endurance.cycles),
    snapshot.Workload("snapshot-1", partitions=1, ages=(60, 300)),
    snapshot.Workload("snapshot-200", partitions=200, ages=(60, 300)),
]

_IN_ORDER: list[Workload] = [
    *THROUGHPUT_WORKLOADS,
    *FRESHNESS_WORKLOADS,
    *MEMORY_WORKLOADS,
    *IDLE_WORKLOADS,
    *LATENCY_WORKLOADS,
    publish.Workload("publish", formats=("csv", "json")),
    *BOUNDS_WORKLOADS,
]
WORKLOADS = {workload.name: workload for workload in _IN_ORDER}
