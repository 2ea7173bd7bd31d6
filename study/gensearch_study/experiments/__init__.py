"""Experiments that change one thing at a time: their stimuli, running them, and their scores."""
