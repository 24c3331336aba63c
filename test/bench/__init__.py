"""Benchmarks against a real broker; scripts/bench runs them."""

from pathlib import Path

BUILD_DIRECTORY = Path(__file__).parents[2] / "build" / "bench"
