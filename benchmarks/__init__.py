"""Every figure that the docs quote. Run `python -m benchmarks [NAME ...]` on a quiet machine."""
