"""`make experiments`: every observer on every experiment, as docs/observers.md."""
