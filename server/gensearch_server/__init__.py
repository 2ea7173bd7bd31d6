"""The service: one front end that takes calls, and workers on a Ray cluster that search.

`server.py` starts the parts. To follow one request, read these in order.

1. `rpc/service.py`: `Solve` checks the request, and makes a task of it. `http/` calls the same method.
2. `scheduling/dispatcher.py`: the task waits in the one queue until a worker has room.
3. `workers/pool.py` sends it through Ray, which only `cluster/` touches.
4. `workers/worker.py` gives it to a child process.
5. `workers/engine_process.py` adds it to an `Engine`, and encodes each generation. The bytes return the same way.

`jobs/` keeps sets on the disk, and feeds them into the same queue.
"""
