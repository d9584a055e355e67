"""What is minimised: a function, or a network on data."""
