"""The workings of Text.

`detection` finds the lines, `strips` cuts each out, and an `engine` reads them: `neural` or `tesseract`.
`phrases` and `numbers` search the result. `marks` and `layout` find lines by exact colours, for a Font too.
"""
