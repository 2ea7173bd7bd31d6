"""What `make soak` runs. The tests run the same parts at a smaller size."""
