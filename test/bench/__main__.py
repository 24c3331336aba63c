"""The command line."""

import argparse

from . import freshness, idle, latency, memory, publish, report, throughput
from .workloads import FRESHNESS_WORKLOADS, IDLE_WORKLOADS, LATENCY_WORKLOADS, MEMORY_WORKLOADS, THROUGHPUT_WORKLOADS


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    names = [workload.name for workload in THROUGHPUT_WORKLOADS] + [workload.name for workload in MEMORY_WORKLOADS]
    names += [workload.name for workload in IDLE_WORKLOADS] + [workload.name for workload in LATENCY_WORKLOADS]
    names += [workload.name for workload in FRESHNESS_WORKLOADS]
    names.append(publish.NAME)
    parser = argparse.ArgumentParser(prog="scripts/bench", formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--workloads", nargs="+", choices=names, default=names, help="what to run")
    parser.add_argument("--rows", type=positive, default=2_000_000, help="rows in a throughput run")
    parser.add_argument("--repeats", type=positive, default=3, help="runs of each loader")
    parser.add_argument("--partitions", type=positive, default=4, help="partitions in a throughput run")
    parser.add_argument("--backlog-mb", type=positive, default=2048, help="uncompressed backlog in a memory run")
    parser.add_argument("--messages", type=positive, default=10_000_000, help="messages in a latency run")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    with throughput.Runner(arguments.rows, arguments.partitions, arguments.repeats) as runner:
        speeds = [runner.measure(workload) for workload in THROUGHPUT_WORKLOADS if workload.name in arguments.workloads]
    peaks = [
        memory.measure(workload, arguments.backlog_mb)
        for workload in MEMORY_WORKLOADS
        if workload.name in arguments.workloads
    ]
    costs = [idle.measure(workload) for workload in IDLE_WORKLOADS if workload.name in arguments.workloads]
    waits = [
        result
        for workload in LATENCY_WORKLOADS
        if workload.name in arguments.workloads
        for result in latency.measure(workload, arguments.messages, arguments.repeats)
    ]
    delays = [
        freshness.measure(workload, arguments.repeats)
        for workload in FRESHNESS_WORKLOADS
        if workload.name in arguments.workloads
    ]
    report.print_setting()
    if publish.NAME in arguments.workloads:
        print(publish.measure(arguments.rows, arguments.partitions, arguments.repeats))
    if speeds:
        report.print_throughput(speeds)
    if delays:
        report.print_freshness(delays)
    if peaks:
        report.print_memory(peaks)
    if costs:
        report.print_idle(costs)
    if waits:
        report.print_latency(waits)


if __name__ == "__main__":
    main()
