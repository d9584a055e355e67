"""Trains averaged networks: their size, regularisation and local correction."""
