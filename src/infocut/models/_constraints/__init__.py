"""Parities and conserved totals, which elimination finds and no gradient does."""
