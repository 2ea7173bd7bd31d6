"""Version 1 of the protocol: gensearch.proto, and the stubs that proto/generate.py makes from it."""
