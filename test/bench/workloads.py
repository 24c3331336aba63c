"""What is measured. A new workload is one entry here."""

from datetime import timedelta
from itertools import pairwise

from . import datasets, freshness, idle, latency, memory, peers, shapes, throughput

PRIMARY_KEY = ", PRIMARY KEY (id)"


def _upsert(name: str, peer: peers.Peer, target_ratio: float, *setup: str) -> throughput.Workload:
    return throughput.Workload(
        name, datasets.JSON_ORDERS, peer, target_ratio, mode="upsert", constraints=PRIMARY_KEY, setup=setup
    )


def _changes(name: str, dataset: datasets.Dataset) -> throughput.Workload:
    return throughput.Workload(name, dataset, peers.JSON_UPSERT_STREAM, 0.7, mode="upsert", constraints=PRIMARY_KEY)


def _with_bad_messages(name: str, dataset: datasets.Dataset, constraints: str = "") -> throughput.Workload:
    return throughput.Workload(name, dataset, peers.CLEAN_STREAM, 0.5, constraints=constraints)


def _partitioned(name: str, dataset: datasets.Dataset, made_beforehand: int) -> throughput.Workload:
    starts = [datasets.FIRST_HOUR + timedelta(hours=hour) for hour in range(made_beforehand + 1)]
    return throughput.Workload(
        name,
        dataset,
        peers.our_stream("a plain table", dataset),
        0.7,
        options='{"partition_interval": "1 hour", "max_partitions": 10000}',
        partition_by="RANGE (placed_at)",
        partitions=tuple(
            f"CREATE TABLE target_{low:%Y%m%d%H} PARTITION OF target FOR VALUES FROM ('{low}') TO ('{high}')"
            for low, high in pairwise(starts)
        ),
    )


THROUGHPUT_WORKLOADS = [
    throughput.Workload("csv", datasets.CSV_ORDERS, peers.COPY_CSV, target_ratio=2.5),
    throughput.Workload("json", datasets.JSON_ORDERS, peers.COPY_JSON_ORDERS, target_ratio=5),
    throughput.Workload("binary-copy", datasets.JSON_ORDERS, peers.BINARY_COPY, target_ratio=0.9),
    throughput.Workload("connect-append", datasets.JSON_ORDERS, peers.JDBC_APPEND, target_ratio=10),
    _upsert("connect-upsert", peers.JDBC_UPSERT, 4),
    throughput.Workload("wide-csv", shapes.WIDE_CSV, peers.COPY_CSV, target_ratio=1.2, row_weight=10),
    throughput.Workload("wide-json", shapes.WIDE_JSON, peers.COPY_JSON_BY_NAME, target_ratio=1.2, row_weight=10),
    throughput.Workload("nested", shapes.NESTED_EVENTS, peers.COPY_JSON_BY_NAME, target_ratio=1.2, row_weight=20),
    throughput.Workload("large", shapes.LARGE_TEXTS, peers.COPY_CSV, target_ratio=1.2, row_weight=10_000),
    throughput.Workload("avro", datasets.AVRO_ORDERS, peers.JSON_STREAM, target_ratio=1),
    throughput.Workload("protobuf", datasets.PROTOBUF_ORDERS, peers.JSON_STREAM, target_ratio=0.7),
    _upsert("upsert-new", peers.LOCAL_UPSERT, 1.5),
    _upsert(
        "upsert-existing",
        peers.LOCAL_UPSERT,
        0.9,
        "INSERT INTO target (id) SELECT id FROM source",
        "VACUUM (ANALYZE) target",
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
    memory.Workload("backlog", datasets.JSON_ORDERS, partitions=4, compression="lz4"),
    memory.Workload("locked", datasets.REPETITIVE_LOGS, partitions=90, compression="zstd", locked_seconds=15),
]

IDLE_WORKLOADS = [idle.Workload("idle", streams=100, seconds=30, target_cores=0.05)]

LATENCY_WORKLOADS = [
    latency.Workload("look", partitions=4, target_seconds=1),
    latency.Workload("look-wide", partitions=200, target_seconds=1),
]
