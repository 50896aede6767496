"""Whether the score is good: held-out accuracy, tuning, and reports."""
