"""Trains a model's networks, resumably. `run.train_model` is the way in."""
