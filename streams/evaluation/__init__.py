"""Measuring quality on a recorded log."""
