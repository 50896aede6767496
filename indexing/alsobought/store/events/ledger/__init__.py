"""The ledger: what the events came to, so that results need not read them all again."""
