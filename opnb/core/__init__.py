"""The values that every other package shares: frames, geometry, events, STOP, secrets and errors."""
