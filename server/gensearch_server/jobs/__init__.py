"""Jobs: sets of stimuli that the server keeps on its disk, and solves through its own restarts.

Start with `service`, which takes the calls. `submission` checks an upload, `runner` solves the jobs, and `pages`
sends their results. `store` keeps all of it in one SQLite file, through `database`, `tables` and `reserve`.

The rest is for files that are old or damaged. `checking` finds damage, and `damage` names what it took. `rebuilding`
writes a new file from the rows that `salvage` can still read, or from those that `migration` finds in version 1.
"""
