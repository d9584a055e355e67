"""The search for sums of power laws."""
