"""The same services over HTTP: the RPCs' messages as JSON, their streams as server-sent events, and one page.

Start with `routes.py`, which says which RPC answers each address. `listener.py` runs the port. `bodies.py` and
`json_messages.py` turn a request into the RPC's message, and `calls.py` lets the RPC write its replies.
"""
