"""One job over many cases. Each runs in a worker process, here or beside a Dask worker.

Every worker imports this package, so it imports nothing itself.
"""
