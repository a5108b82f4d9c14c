"""The workings of Text and Font.

With Tesseract: `ink` tells text from background, `layout` gathers ink into lines, `strips` draws each line
alone, and `reader` has `tesseract` read it. With a learned font, `decoding` looks up the glyphs that
`learning` cut. Both give the lines of `words`, which `phrases` and `numbers` search.
"""
