"""The reports: single HTML files that need no network, with their figures and tables in a folder beside them.

Start with `page.py`, which writes a comparison's report from `figures.py`, `methods.py` and the viewer's `scenes.py`.
`experiments.py` writes an experiment's report from `curves.py`. The templates and scripts are in `web/`.
"""
