"""The report: one HTML file with the figures, a methods paragraph and a viewer for every stimulus."""
