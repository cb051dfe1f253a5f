"""The stages that every driver runs. They take batches of columns, and have no I/O and no clock."""
