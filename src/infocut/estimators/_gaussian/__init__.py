"""The Gaussian estimator (eq. 34)."""
