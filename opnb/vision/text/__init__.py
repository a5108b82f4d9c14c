"""Reading text, and finding a phrase in a frame."""
