"""The table of docs/verdicts.md: whether `confidence` can be believed, on sets where a search is easily wrong."""
