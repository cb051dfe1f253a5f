"""Measuring the lists of items viewed or bought together on later sessions."""
