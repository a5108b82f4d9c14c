"""Finders and maps: pure functions of frames."""
