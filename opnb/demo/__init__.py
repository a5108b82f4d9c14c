"""Grove, the bundled game."""
