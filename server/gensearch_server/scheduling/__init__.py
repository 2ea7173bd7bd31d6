"""Decides which worker runs which search, and in what order results leave. Nothing here knows Ray or gRPC.

Start with `dispatcher.py`, which holds the server's one queue. `messages.py` has what passes between it and a worker,
and `options.py` chooses the kind of process that a search runs in. `sets.py` feeds a whole set through the queue.
"""
