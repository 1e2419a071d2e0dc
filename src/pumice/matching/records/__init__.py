"""Finding the records that stand for one thing: retrieval, comparison, scoring and clustering."""
