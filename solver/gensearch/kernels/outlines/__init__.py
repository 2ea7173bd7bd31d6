"""Turns images into outlines, and measures outlines against dots. Start with the contract, in `measurement`.

There are three twins, which give the same results to the last bit: `opencv` is the definition, and `cpu` and `cuda`
are fast. `choosing` picks one for a device, and `agreement` compares it with the definition.

An outline is held as a bit plane: 160 rows of five int32 words, with one bit for each pixel.
"""
