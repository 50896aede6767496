"""Shelves, rules and fallbacks. Importing this package is quick; `recommender` does the work."""
