"""Commands that measure the product. Every figure in the docs comes from one of them."""
