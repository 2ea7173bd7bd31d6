"""`gensearch doctor`, less the server, which the command starts.

`checks.py` says what is checked and `timing.py` what is timed. `examining.py` runs both within a time limit and keeps
the report, and `table.py` writes its timings as Markdown.
"""
