"""The drawing task in the browser, and the export for labs with their own tools."""
