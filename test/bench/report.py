"""Results as the rows of tables."""

import os
import statistics

from . import database, freshness, idle, latency, memory, publish, throughput
from .results import Entry
from .timing import Timings


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def _count(number: int) -> str:
    return f"{number // 1_000_000}M" if number % 1_000_000 == 0 else f"{number:,}"


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _speed(rows: int, seconds: float) -> str:
    return figure(rows / 1000 / seconds)


def _speed_range(rows: int, timings: Timings) -> str:
    return f"{_speed(rows, max(timings.seconds))}-{_speed(rows, min(timings.seconds))}"


def _cpu_per_row(rows: int, timings: Timings) -> str:
    microseconds = statistics.median(timings.busy_seconds) / rows * 1e6
    return f"{figure(microseconds)} µs" if microseconds < 1000 else f"{figure(microseconds / 1000)} ms"


def megabytes(size: int) -> str:
    return f"{size / memory.MEGABYTE:,.0f} MB"


def setting() -> str:
    with database.connect() as connection:
        version, fsync, commit = (
            database.scalar(connection, f"SHOW {name}") for name in ("server_version", "fsync", "synchronous_commit")
        )
    return f"PostgreSQL {version}, fsync {fsync}, synchronous_commit {commit}, {len(os.sched_getaffinity(0))} cores"


def _comparison(name: str, rows: int, ours: Timings, peer: str, peers: Timings, target: float) -> dict[str, str]:
    ratio = peers.median_seconds / ours.median_seconds
    return {
        "Workload": name,
        "Rows": _count(rows),
        "Thousand rows a second": _speed(rows, ours.median_seconds),
        "CPU for a row": _cpu_per_row(rows, ours),
        "Peer": peer,
        "Peer's speed": _speed(rows, peers.median_seconds),
        "Peer's CPU": _cpu_per_row(rows, peers),
        "Ratio": f"{ratio:.2f}",
        "Target": f"{target:g}",
        "Result": verdict(ratio >= target),
        "Runs": f"{len(ours.seconds)}: {_speed_range(rows, ours)} against {_speed_range(rows, peers)}",
    }


def of_throughput(result: throughput.Result) -> Entry:
    workload, peer = result.workload, result.workload.peer
    return Entry(
        "Against our own plain stream" if peer.dataset else "Against other ways",
        [_comparison(workload.name, result.rows, result.ours, peer.name, result.peers, workload.target_ratio)],
        {
            "kafka_stream": result.rows / result.ours.median_seconds,
            peer.name: result.rows / result.peers.median_seconds,
        },
    )


def of_publishing(results: list[publish.Result]) -> Entry:
    rows = [
        _comparison(each.format, each.rows, each.ours, publish.PEER, each.peers, publish.TARGET_RATIO)
        | {"Outbox's peak": megabytes(each.peak_outbox_bytes)}
        for each in results
    ]
    return Entry("Publishing, until readable", rows)


def of_memory(result: memory.Result) -> Entry:
    peaks = result.peak_bytes.values()
    row = {
        "Workload": result.workload.name,
        "Topic": f"{result.workload.partitions} partitions, {result.workload.compression}",
        "Peak": ", ".join(f"{megabytes(peak)} at {_count(size)} messages" for size, peak in result.peak_bytes.items()),
        "worker_memory": megabytes(result.limit_bytes),
        "Within it": verdict(max(peaks) <= result.limit_bytes),
    }
    if len(peaks) > 1:
        short, long = peaks
        same = long <= short * (1 + memory.TOLERATED_GROWTH)
        row[f"The same, to {memory.TOLERATED_GROWTH:.0%}"] = f"{long / short - 1:+.0%}: {verdict(same)}"
    return Entry("The worker's peak private memory", [row])


def of_idling(result: idle.Result) -> Entry:
    row = {
        "Workload": result.workload.name,
        "Streams": str(result.workload.streams),
        "Processes": str(result.processes),
        "Private memory": megabytes(result.private_bytes),
        "Share of a core": f"{result.cores:.1%}",
        "Target": f"{result.workload.target_cores:.0%}",
        "Result": verdict(result.cores < result.workload.target_cores),
    }
    return Entry("Idle streams: the workers and the launcher together", [row])


def of_freshness(result: freshness.Result) -> Entry:
    row = {
        "Workload": result.workload.name,
        "Wait": result.workload.description,
        "Median": f"{result.median * 1000:.0f} ms",
        "Slowest": f"{result.sorted_seconds[-1] * 1000:.0f} ms",
        "Judged by": f"p{result.workload.percentile}: {result.at_percentile * 1000:.0f} ms",
        "Target": f"{result.workload.target_seconds * 1000:g} ms",
        "Result": verdict(result.at_percentile < result.workload.target_seconds),
    }
    return Entry("The wait for a row", [row])


def of_latency(results: list[latency.Result]) -> Entry:
    rows = [
        {
            "Workload": result.workload.name,
            "Topic": f"{result.messages:,} messages, {result.workload.partitions} partitions",
            "Call": result.call.name,
            "Time": f"{result.seconds:.2f} s",
            "Target": f"{result.workload.target_seconds:g} s",
            "Result": verdict(result.seconds <= result.workload.target_seconds),
        }
        for result in results
    ]
    return Entry("Looking at a topic: the median time to answer", rows)
