"""Carrying out the form steps. Each may be cut short anywhere, and goes on from what the screen shows."""
