"""Recorded logs as events in time order."""
