"""What is measured. A new workload is one entry here."""

from . import datasets, memory, peers, throughput

THROUGHPUT_WORKLOADS = [
    throughput.Workload("csv", datasets.CSV_ORDERS, peers.COPY_CSV, target_ratio=1.5),
    throughput.Workload("json", datasets.JSON_ORDERS, peers.COPY_JSON_ORDERS, target_ratio=3),
]

MEMORY_WORKLOADS = [
    memory.Workload("backlog", datasets.JSON_ORDERS, partitions=4, compression="lz4"),
    memory.Workload("locked", datasets.REPETITIVE_LOGS, partitions=90, compression="zstd", locked_seconds=15),
]
