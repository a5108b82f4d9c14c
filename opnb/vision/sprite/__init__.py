"""Finding a picture in a frame.

A search has three stages. `prefilter` rules out nearly every position from a few samples of the frame,
`search` keeps the best of each cluster that is left, and `comparison` scores those pixel by pixel.
Sprites that search the same pixels share the samples (`search_area`). `cut` chooses the mask of a cut.
"""

from opnb.vision.sprite.margin import Margin
from opnb.vision.sprite.sprite import Sprite, find_scale, search_together

__all__ = ["Margin", "Sprite", "find_scale", "search_together"]
