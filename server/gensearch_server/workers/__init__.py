"""The processes that search, and the code that keeps them alive.

A search passes through three files, each of which runs in another process.

1. `pool.py`, in the front end, starts workers and carries messages between them and the dispatcher.
2. `worker.py` is a Ray actor that holds a core or a share of a GPU. It gives each search to one of its child
   processes, and kills a child that does not stop when it is told to.
3. `engine_process.py` is such a child. It adds searches to an `Engine`, steps it, and encodes what comes out.

The operating system shares the core among the children. No thread is ever paused or interrupted.
"""
