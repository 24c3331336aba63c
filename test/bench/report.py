"""Results as Markdown tables."""

import os
import statistics

from . import database, freshness, idle, latency, memory, throughput


def _print_table(rows: list[dict[str, str]]) -> None:
    widths = {title: max(len(title), *(len(row[title]) for row in rows)) for title in rows[0]}
    heading = {title: title for title in widths}
    rule = {title: "-" * width for title, width in widths.items()}
    print()
    for row in [heading, rule, *rows]:
        print("| " + " | ".join(row[title].ljust(width) for title, width in widths.items()) + " |")


def _verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def _speed(rows: int, seconds: list[float]) -> str:
    median, slowest, fastest = (rows / 1000 / pick(seconds) for pick in (statistics.median, max, min))
    style = ",.0f" if slowest >= 100 else ".3g"
    return f"{median:{style}} ({slowest:{style}}-{fastest:{style}})"


def _cpu_per_row(rows: int, busy_seconds: list[float]) -> str:
    return f"{statistics.median(busy_seconds) / rows * 1e6:,.2f} µs"


def _megabytes(size: int) -> str:
    return f"{size / memory.MEGABYTE:,.0f} MB"


def print_setting() -> None:
    with database.connect() as connection:
        version, fsync, commit = (
            database.scalar(connection, f"SHOW {name}") for name in ("server_version", "fsync", "synchronous_commit")
        )
    print(f"\nPostgreSQL {version}, fsync {fsync}, synchronous_commit {commit}, {len(os.sched_getaffinity(0))} cores")


def print_throughput(results: list[throughput.Result]) -> None:
    print(f"\nThousands of rows a second: the median (and range) of {len(results[0].ours.seconds)} runs")
    print("CPU is the whole machine's busy time for each row, the broker's included")
    _print_table(
        [
            {
                "Workload": result.workload.name,
                "Rows": f"{result.rows:,}",
                "kafka_stream": _speed(result.rows, result.ours.seconds),
                "CPU": _cpu_per_row(result.rows, result.ours.busy_seconds),
                "Peer": result.workload.peer.name,
                "Peer's speed": _speed(result.rows, result.peers.seconds),
                "Peer's CPU": _cpu_per_row(result.rows, result.peers.busy_seconds),
                "Ratio": f"{result.ratio:.2f}",
                "Target": f"{result.workload.target_ratio:g}",
                "Result": _verdict(result.ratio >= result.workload.target_ratio),
            }
            for result in results
        ]
    )


def print_memory(results: list[memory.Result]) -> None:
    print("\nThe worker's peak private memory")
    _print_table(
        [
            {
                "Workload": result.workload.name,
                "Topic": f"{result.workload.partitions} partitions, {result.workload.compression}",
                "Backlog": _megabytes(result.backlog_bytes),
                "Peak": _megabytes(result.peak_bytes),
                "worker_memory": _megabytes(result.limit_bytes),
                "Ratio": f"{result.peak_bytes / result.limit_bytes:.2f}",
                "Result": _verdict(result.peak_bytes <= result.limit_bytes),
            }
            for result in results
        ]
    )


def print_idle(results: list[idle.Result]) -> None:
    print("\nIdle streams: the workers and the launcher together")
    _print_table(
        [
            {
                "Workload": result.workload.name,
                "Streams": str(result.workload.streams),
                "Processes": str(result.processes),
                "Private memory": _megabytes(result.private_bytes),
                "Share of a core": f"{result.cores:.1%}",
                "Target": f"{result.workload.target_cores:.0%}",
                "Result": _verdict(result.cores < result.workload.target_cores),
            }
            for result in results
        ]
    )


def print_freshness(results: list[freshness.Result]) -> None:
    print("\nThe wait for a row")
    _print_table(
        [
            {
                "Workload": result.workload.name,
                "Wait": result.workload.description,
                "Median": f"{result.median * 1000:.0f} ms",
                "Slowest": f"{result.sorted_seconds[-1] * 1000:.0f} ms",
                "Judged by": f"p{result.workload.percentile}: {result.at_percentile * 1000:.0f} ms",
                "Target": f"{result.workload.target_seconds * 1000:g} ms",
                "Result": _verdict(result.at_percentile < result.workload.target_seconds),
            }
            for result in results
        ]
    )


def print_latency(results: list[latency.Result]) -> None:
    print("\nLooking at a topic: the median time to answer")
    _print_table(
        [
            {
                "Workload": result.workload.name,
                "Topic": f"{result.messages:,} messages, {result.workload.partitions} partitions",
                "Call": result.call.name,
                "Time": f"{result.seconds:.2f} s",
                "Target": f"{result.workload.target_seconds:g} s",
                "Result": _verdict(result.seconds <= result.workload.target_seconds),
            }
            for result in results
        ]
    )
