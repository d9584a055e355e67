"""Models of tables: scaling, fitting and model files."""
