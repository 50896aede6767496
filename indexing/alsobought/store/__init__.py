"""Immutable snapshots, and the folder that holds them."""
