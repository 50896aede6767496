"""Embeddings, and the Faiss indexes that find candidates among them."""
