"""Estimators that train a network. Only the modules that they import on use need PyTorch."""
