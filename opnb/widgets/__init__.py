"""The notebook widgets: Python halves here, ES modules and CSS in `static`."""
