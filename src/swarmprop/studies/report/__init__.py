"""A study as people read it: HTML, LaTeX and CSV."""
