"""The settings of a fitted model's inputs that give the best prediction."""
