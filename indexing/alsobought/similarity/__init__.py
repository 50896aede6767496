"""The score, defined once on sparse vectors, and its exact top k."""
