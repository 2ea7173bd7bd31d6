"""The drawing task that participants do in a browser, and the export of stimuli for labs with their own tools.

Start at `sessions.py`, which leads each participant from consent to debrief. `server.py` offers it over HTTP to
the page in `web/`, whose own story begins in `web/task.js`. `records.py` is the format of a participant's file, and
`folder.py` decides where those files are kept.
"""
