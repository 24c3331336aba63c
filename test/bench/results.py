"""Results kept under build/, where each workload's latest replaces the one before."""

import json
from dataclasses import asdict, dataclass

from . import BUILD_DIRECTORY

JSON_PATH = BUILD_DIRECTORY / "results.json"
MARKDOWN_PATH = BUILD_DIRECTORY / "results.md"


@dataclass(frozen=True)
class Entry:
    heading: str
    """Entries with the same heading share a table."""
    rows: list[dict[str, str]]
    rows_a_second: dict[str, float] | None = None
    """By loader, ours first."""
    setting: str = ""


def markdown_table(rows: list[dict[str, str]]) -> str:
    titles = list(dict.fromkeys(title for row in rows for title in row))
    lines = [titles, ["---"] * len(titles), *([row.get(title, "") for title in titles] for row in rows)]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def markdown(entries: dict[str, Entry]) -> str:
    tables: dict[tuple[str, str], list[dict[str, str]]] = {}
    for entry in entries.values():
        tables.setdefault((entry.heading, entry.setting), []).extend(entry.rows)
    return "\n".join(
        f"## {heading}\n\n{setting}\n\n{markdown_table(rows)}" for (heading, setting), rows in tables.items()
    )


def load() -> dict[str, Entry]:
    saved = json.loads(JSON_PATH.read_text()) if JSON_PATH.exists() else {}
    return {name: Entry(**fields) for name, fields in saved.items()}


def save(name: str, entry: Entry, order: list[str]) -> None:
    merged = load() | {name: entry}
    entries = {each: merged[each] for each in order if each in merged}
    BUILD_DIRECTORY.mkdir(parents=True, exist_ok=True)
    unfinished = JSON_PATH.with_suffix(".unfinished")
    unfinished.write_text(json.dumps({each: asdict(entries[each]) for each in entries}, indent=2))
    unfinished.replace(JSON_PATH)
    MARKDOWN_PATH.write_text(markdown(entries))
