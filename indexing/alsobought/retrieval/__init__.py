"""Route a query, search, rerank exactly, and measure recall."""
