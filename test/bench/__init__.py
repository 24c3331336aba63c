"""Benchmarks against a real broker; scripts/bench runs them."""
