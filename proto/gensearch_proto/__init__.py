"""The gRPC protocol, and the conversions between its messages and GenSearch's value types.

Start with `v1/gensearch.proto` and `v1/jobs.proto`, from which `proto/generate.py` makes the other files in `v1/`.
`requests` converts what a client sends. A reply is either `packed`, which loses nothing and is what our clients ask
for, or `readable`, which has names and pictures. `jobs` converts jobs. `errors` and `transport` hold what both ends
of a connection must agree on.
"""
