"""Results for people to look at: pictures, animations, plots and data frames.

Users reach these through the methods of a `Solution`. `painting.py` has the marks and text that pictures are made of.
"""
