"""Finding a sprite that is turned, resized, recoloured, covered or bent.

`proposals` pairs edges of the frame with edges of the sprite, each pair giving a pose, and drops the poor
ones in rounds. `alignment` refines the rest, and `verification` compares them pixel by pixel.

A pose is two complex numbers. The sprite's point `u`, measured from its middle, lies at `place + turn * u`,
where a pixel's corner is at its whole coordinates.
"""
