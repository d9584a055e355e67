"""Many seeded runs of several methods on several problems, stored, compared and reported."""
