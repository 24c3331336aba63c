"""The headline results as a bar chart."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from .results import Entry

HEADLINES = {
    "csv": "Append CSV",
    "json": "Append JSON",
    "connect-append": "Append JSON",
    "binary-copy": "Append JSON",
    "connect-upsert": "Upsert new keys",
    "upsert-new": "Upsert new keys",
    "hot-keys-jdbc": "Upsert hot keys",
    "hot-keys-kcat": "Upsert hot keys",
}
OUR_COLOUR, PEER_COLOUR = "#1f6feb", "#a8b1bb"
FONTS = ["Helvetica", "Arial", "DejaVu Sans"]


def draw(entries: dict[str, Entry], path: Path) -> None:
    """A pair of bars for each workload, since only loaders that took turns can be compared."""
    pairs = [
        (title, speeds)
        for name, title in HEADLINES.items()
        if name in entries and (speeds := entries[name].rows_a_second)
    ]
    if not pairs:
        raise SystemExit(f"nothing to draw: run one of {', '.join(HEADLINES)}")
    # Text stays text, and the same results give the same file.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "bench", "font.sans-serif": FONTS}):
        # Its own white ground keeps it readable on a dark page.
        figure = Figure(figsize=(8, 0.6 + 0.6 * len(pairs)), facecolor="white", layout="constrained")
        axes = figure.subplots()
        for position, (_title, speeds) in enumerate(pairs):
            places = [position - 0.19, position + 0.19]
            bars = axes.barh(places, list(speeds.values()), height=0.36, color=[OUR_COLOUR, PEER_COLOUR])
            labels = [f"{speed / 1000:,.0f}  {loader}" for loader, speed in speeds.items()]
            axes.bar_label(bars, labels, padding=4, fontsize=9)
        axes.set_yticks(range(len(pairs)), [title for title, _speeds in pairs])
        axes.set_xticks([])
        axes.set_xlim(0, 1.35 * max(max(speeds.values()) for _title, speeds in pairs))
        axes.set_ylim(len(pairs) - 0.5, -0.5)
        axes.tick_params(length=0, pad=8)
        axes.spines[["top", "right", "bottom"]].set_visible(False)
        axes.set_title("Thousand rows a second", loc="left", fontsize=11)
        figure.savefig(path, metadata={"Date": None, "Creator": None} if path.suffix == ".svg" else None)
