"""Mathematics on arrays: no I/O, no ids, no clock."""
