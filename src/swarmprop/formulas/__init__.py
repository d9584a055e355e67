"""Formulas: finding them, and writing them down."""
