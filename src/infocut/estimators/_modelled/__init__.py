"""The estimators that wrap a fitted model, and the best fit of all, which a Gaussian may be."""
