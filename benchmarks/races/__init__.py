"""The groups of everything.py. Each ``run(rng)`` yields a name, and each side's seconds."""


def near(rng, size):
    """A size within 30% of this one, so that nothing can be tuned to it."""
    return max(1, round(size * rng.uniform(0.7, 1.3)))
