"""What a worker does with a partition of each topic. A task is synchronous, and leaves its I/O to its runner."""
