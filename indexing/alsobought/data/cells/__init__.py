"""What cells mean: ids, text, numbers and dates, worked out once per distinct value."""
