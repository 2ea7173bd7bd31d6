"""The networks, the data sets that they learn from, training, and the shipped weights with their cards."""
