"""The tables in memory, and their durable form."""
