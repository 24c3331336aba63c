"""The command line."""

import argparse
from dataclasses import replace
from pathlib import Path

from . import (
    bounds_report,
    cancel,
    chart,
    endurance,
    freshness,
    growth,
    idle,
    latency,
    limits,
    memory,
    publish,
    report,
    results,
    snapshot,
    throughput,
)
from .topics import SharedTopics
from .workloads import WORKLOADS, Workload


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    names = list(WORKLOADS)
    parser = argparse.ArgumentParser(
        prog="scripts/bench", formatter_class=argparse.ArgumentDefaultsHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("--workloads", nargs="+", choices=names, default=names, metavar="NAME", help="what to run")
    parser.add_argument("--rows", type=positive, default=2_000_000, help="rows in a throughput run")
    parser.add_argument("--repeats", type=positive, default=3, help="runs of each loader")
    parser.add_argument("--partitions", type=positive, default=4, help="partitions in a throughput run")
    parser.add_argument("--backlog-mb", type=positive, default=2048, help="uncompressed backlog of the locked table")
    parser.add_argument("--messages", type=positive, default=10_000_000, help="messages in a latency run")
    parser.add_argument("--chart", type=Path, metavar="PATH", help="draw the saved results there, as .svg or .png")
    parser.add_argument("--saved", action="store_true", help="run nothing, and report the saved results")
    return parser.parse_args()


def measure(workload: Workload, topics: SharedTopics, arguments: argparse.Namespace) -> results.Entry:
    match workload:
        case throughput.Workload():
            return report.of_throughput(throughput.measure(workload, topics, arguments.rows, arguments.repeats))
        case memory.Workload():
            return report.of_memory(memory.measure(workload, topics, arguments.rows, arguments.backlog_mb))
        case freshness.Workload():
            return report.of_freshness(freshness.measure(workload, arguments.repeats))
        case idle.Workload():
            return report.of_idling(idle.measure(workload))
        case latency.Workload():
            return report.of_latency(latency.measure(workload, arguments.messages, arguments.repeats))
        case publish.Workload():
            return report.of_publishing(
                publish.measure(workload, arguments.rows, arguments.partitions, arguments.repeats)
            )
        case limits.Workload():
            return bounds_report.of_limits(workload, limits.measure())
        case growth.Workload():
            return bounds_report.of_growth(workload, growth.measure())
        case cancel.Workload():
            return bounds_report.of_cancels(workload, cancel.measure())
        case endurance.Workload():
            return bounds_report.of_endurance(workload.measure(topics, arguments.rows))
        case snapshot.Workload():
            return bounds_report.of_snapshot(workload, snapshot.measure(workload))


def run(arguments: argparse.Namespace) -> None:
    setting = report.setting()
    with SharedTopics(arguments.partitions) as topics:
        for name in arguments.workloads:
            entry = replace(measure(WORKLOADS[name], topics, arguments), setting=setting)
            results.save(name, entry, order=list(WORKLOADS))
            print(results.markdown_table(entry.rows), flush=True)


def main() -> None:
    arguments = parse_arguments()
    if not arguments.saved:
        run(arguments)
    saved = results.load()
    if not saved:
        raise SystemExit(f"there are no results in {results.JSON_PATH}")
    print(results.markdown({name: saved[name] for name in saved if name in arguments.workloads}))
    print(f"The latest results of every workload are in {results.MARKDOWN_PATH}")
    if arguments.chart:
        chart.draw(saved, arguments.chart)


if __name__ == "__main__":
    main()
