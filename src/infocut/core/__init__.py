"""What every layer shares: results, samples, errors, seeds and the parallel map. Private."""
