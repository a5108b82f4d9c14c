"""An agent mends a macro's map in the middle of a run."""
