"""Maps: labelled finders and regions that are kept on disk and follow the screen as it changes."""

from opnb.vision.map.map import Map
from opnb.vision.region import NotPlaced, Region

__all__ = ["Map", "NotPlaced", "Region"]
