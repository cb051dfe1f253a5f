"""Clickwake against its peers, side by side on one machine. Run as `python -m benchmarks`."""
