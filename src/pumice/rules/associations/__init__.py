"""Items that occur together, and rules between them (Agrawal, Imieliński and Swami, 1993)."""
