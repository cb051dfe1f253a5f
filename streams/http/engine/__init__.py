"""The pipeline in a process of its own, for a server without a broker.

RocksDB keeps the interpreter's lock through a write and its fsync, so on a thread every commit would hold up requests.
"""
