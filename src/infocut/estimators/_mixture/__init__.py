"""The mixture estimator."""
