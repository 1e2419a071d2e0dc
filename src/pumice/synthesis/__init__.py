"""Learning a transformation from examples: programs, what they are made of, and the search for them."""
