"""The trained networks, made quick for each kind of device. Start with `choosing.generator_for`.

The generator runs in 8-bit integers (`integer_layers`), so that all its forms draw the same images:

- On the CPU, `integer_generator` uses `tiled_network` on x86, and `product_network` on other processors.
- On a GPU, `triton_generator` is the fast form, and `torch_generator` is the plain one.

The classifier stays in floats, and `chunked` runs it.
"""
