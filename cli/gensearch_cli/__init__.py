"""The `gensearch` command. Start with `main.py`, which finds the subcommands in `commands/`, one a module.

A command's module holds its flags, and the modules here do the longer work. For `solve`, start with `solving.py`, which
uses `inputs.py` to read, `brief.py` to reduce each solution, and `printing.py` to show it.
"""
