"""The workings of Font: `samples` and `alignment` cut typed lines into glyphs for `learning`, and
`decoding` finds those glyphs again with the help of an `atlas` and of `spacing`."""
