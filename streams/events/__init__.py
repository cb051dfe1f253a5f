"""What an event is, and how text becomes one."""
