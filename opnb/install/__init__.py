"""Getting a machine ready: the programs that pip cannot supply, and the tutorials."""
