"""The networks, the data sets that they learn from, training, and the shipped weights with their cards.

Start with `model.load_model`, which gives a model of images, and `networks.py`, which defines its networks. `drawings/`
has the models of line drawings, `tracer/` the network that tells an outline's dots from noise, and `training/` trains
them all.
"""
