"""JSON and logs: text in which each record names or places its own fields."""
