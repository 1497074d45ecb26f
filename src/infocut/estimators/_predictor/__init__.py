"""A lower bound from a predictor, read on rows that it has not seen."""
