"""Each file format as batches of named columns."""
