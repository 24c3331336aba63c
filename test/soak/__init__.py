"""A seeded campaign of faults against streams and an outbox under load, and the checker that judges it."""
