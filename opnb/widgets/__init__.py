"""The notebook widgets. Each has its ES modules and CSS in a `front` folder beside its Python."""
