"""Commands that measure the product. Every figure in the docs comes from one of them.

Run each from the checkout's root as `python -m benchmarks.NAME`, and start reading at its `main`. A package here makes
the figures of one page of the manual. `soak.py` tests a server's endurance, and the `study_` files measure studies.
"""
