"""Reads people's tables. Every command, and every study, reads them here.

A grid gives a file's cells as text, ``layout`` finds the header and the notation, ``columns``
turns cells into values, and ``examples`` decides which columns to learn from.
"""
