"""The scorecard for sprites and detectors: `python -m benchmarks.accuracy.sprites`."""
