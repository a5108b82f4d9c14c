"""The workings of Text.

`detection` says where the lines are, `strips` cuts each out, and an `engine` reads them: `neural` or
`tesseract`. `phrases` and `numbers` search the result. `marks` and `layout` find the lines in a
mask of exact colours, for a Font too.
"""
