"""The files of a saved map: reading map.yaml and what it names, and editing them in place."""
