"""The gRPC front end. Start with `service.py`, which has a method for each RPC.

`calls.py` wraps every call with its token check, its log line and its status code. `intake.py` checks a request and
turns it into values, and `replies.py` wraps the bytes that a worker has encoded.
"""
