"""Running macros: the Controller, the engine and watchers."""
