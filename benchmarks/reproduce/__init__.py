"""`make reproduce`: our figures beside the paper's, as docs/reproduction.md."""
