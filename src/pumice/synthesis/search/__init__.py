"""The search. Each module offers pieces of the wanted outputs, and `assembly` finds the cheapest way to join them."""
