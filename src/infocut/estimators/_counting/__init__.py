"""Estimators that count: labels as they are, and bins."""
