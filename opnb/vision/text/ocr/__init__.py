"""The workings of Text.

`ink` tells text from background, and `layout` gathers its `marks` into lines. `by_contrast` and `by_color`
lift each line out as a `strip`, `recognition` has `tesseract` read it, and `reader` keeps what proves to be
text. `phrases` and `numbers` search the result.
"""
