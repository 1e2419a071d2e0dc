"""The search. Each module offers pieces of the wanted outputs, and `assembly` finds the cheapest way to join them.

It is bottom-up enumeration with observational equivalence (Udupa et al.; Albarghouthi et al.): programs that give the
same on every example are one piece. The pieces are joined as in FlashFill (Gulwani, 2011).
"""
