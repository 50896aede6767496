"""Measures recall, speed and memory on a shop's own snapshot."""
