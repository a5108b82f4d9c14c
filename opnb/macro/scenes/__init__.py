"""A map's scenes, for the user: adding them, drawing them, and finding them by exploring."""
