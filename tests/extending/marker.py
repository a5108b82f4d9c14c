"""A finder as a user would write one, with nothing but opnb's public names."""

import numpy as np

import opnb


class Marker(opnb.Finder):
    """Finds the first pixel that has one of its colours."""

    kind = "marker"

    def __init__(self, colors, size=3):
        self.colors, self.size = np.asarray(colors), size

    def find(self, frame, region=None):
        area = frame.clip(region)
        marked = (frame.pixels[area.slices][..., None, :] == self.colors).all(axis=-1).any(axis=-1)
        points = [opnb.Point(area.x + int(x), area.y + int(y)) for y, x in np.argwhere(marked)[:1]]
        return opnb.Matches(opnb.Match(self.label, opnb.Box(*p, self.size, self.size), p, 1) for p in points)

    def to_data(self):
        return {"colors": self.colors, "size": self.size}

    @classmethod
    def from_data(cls, data):
        return cls(**data)
