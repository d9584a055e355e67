"""Finds sums of power laws, which is what a regression network of product units computes."""
