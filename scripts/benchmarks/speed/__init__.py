"""The speed benchmark, which scripts/bench runs."""
