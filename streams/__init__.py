"""Events in, records out."""
