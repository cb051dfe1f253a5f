"""The driver for recorded logs."""
