"""The workings of Text.

`ink` tells text from background, `layout` gathers ink into lines, `strips` lifts each line out, `recognition`
has `tesseract` read it, and `reader` keeps what proves to be text. `phrases` and `numbers` search the result.
"""
