"""Trains a model's networks, resumably. Start with `run.train_model`.

`recipes.py` has the settings, and `trainer.py` has what all trainers share. Each other file trains one kind of network.
"""
