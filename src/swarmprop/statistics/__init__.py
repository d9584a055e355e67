"""The statistics that networks and formulas share: noise, folds, intervals and the domain."""
