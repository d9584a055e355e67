"""The scikit-learn estimators, their preprocessing, and model files."""
