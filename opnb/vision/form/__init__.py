"""Forms, from pixels alone.

`faces` finds the flat shapes that controls are drawn with, and `captions` their names. `fields` and `toggles`
say which control belongs to a caption. `values` reads a field back, and `changes` compares two frames.
"""
