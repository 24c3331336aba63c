"""The results on limits, growth and long runs, as the rows of tables."""

from . import cancel, endurance, growth, limits, snapshot
from .memory import MEGABYTE, TOLERATED_GROWTH
from .processes import Cost, Holdings
from .report import figure, megabytes, verdict
from .results import Entry


def _seconds(seconds: float) -> str:
    return f"{figure(seconds)} s" if seconds >= 1 else f"{figure(seconds * 1000)} ms"


def _cost(cost: Cost) -> str:
    return f"{_seconds(cost.cpu_seconds)}, {megabytes(cost.peak_bytes)}"


def of_limits(workload: limits.Workload, costs: dict[str, Cost]) -> Entry:
    rows = [
        {"Limit": name, "CPU and memory": _cost(cost), "Result": verdict(cost.cpu_seconds < workload.target_seconds)}
        for name, cost in costs.items()
    ]
    return Entry(f"Refusals, each within {workload.target_seconds:g} s of CPU time", rows)


def of_growth(workload: growth.Workload, results: dict[str, growth.Result]) -> Entry:
    def row(name: str, result: growth.Result) -> dict[str, str]:
        cpu = result.large.cpu_seconds / result.small.cpu_seconds
        memory = result.large.peak_bytes / result.small.peak_bytes
        return {
            "What grows": name,
            "n": f"{result.size:,}",
            "At n": _cost(result.small),
            f"At {growth.FACTOR} n": _cost(result.large),
            "Ratios": f"{cpu:.1f}, {memory:.1f}",
            "Result": verdict(max(cpu, memory) <= workload.tolerated_ratio),
        }

    heading = f"Growth of CPU time and peak memory, each by at most {workload.tolerated_ratio:g} times"
    return Entry(heading, [row(*each) for each in results.items()])


def of_cancels(workload: cancel.Workload, results: dict[str, cancel.Result]) -> Entry:
    rows = [
        {
            "Message": name,
            "Size": megabytes(result.message_bytes),
            "CPU and memory": _cost(result.whole),
            "Longest wait": _seconds(result.deaf_cpu_seconds),
            "Result": verdict(result.deaf_cpu_seconds < workload.target_seconds),
        }
        for name, result in results.items()
    ]
    return Entry(f"The CPU time that a cancel can wait, within {workload.target_seconds:g} s", rows)


def _is_flat(samples: list[Holdings]) -> bool:
    half = len(samples) // 2
    early, late = (Holdings(*map(max, *part)) for part in (samples[:half], samples[half:]))
    return (
        late.private_bytes <= early.private_bytes * (1 + TOLERATED_GROWTH)
        and late.descriptors <= early.descriptors
        and late.threads <= early.threads
    )


def of_endurance(result: endurance.Result) -> Entry:
    def row(process: str) -> dict[str, str]:
        samples = [sample[process] for sample in result.samples]
        return {
            "Work": result.amount,
            "Process": process,
            "Private MB": " ".join(figure(each.private_bytes / MEGABYTE) for each in samples),
            "Descriptors": " ".join(str(each.descriptors) for each in samples),
            "Threads": " ".join(str(each.threads) for each in samples),
            "Flat": verdict(_is_flat(samples)),
        }

    rows = [row(process) for process in result.samples[0]]
    return Entry("What processes hold after each tenth of a long run", [rows[0] | result.left, *rows[1:]])


def of_snapshot(workload: snapshot.Workload, windows: list[snapshot.Window]) -> Entry:
    rows = [
        {
            "Partitions": str(workload.partitions),
            "Snapshot": window.when,
            "Rows a second": figure(window.rows / snapshot.WINDOW_SECONDS),
            "Commits a second": figure(window.commits / snapshot.WINDOW_SECONDS),
            "CPU for each": _seconds(window.cpu_seconds / max(window.commits, 1)),
            "Share of a core": f"{window.cpu_seconds / snapshot.WINDOW_SECONDS:.1%}",
            "Offsets": f"{window.offsets_bytes // 1024:,} kB",
        }
        for window in windows
    ]
    return Entry("A trickle of messages under an old snapshot", rows)
