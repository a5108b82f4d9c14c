"""Plays pygame's Aliens with no window, and saves frames beside the game's own list of sprites."""

import json
import random
import sys
from collections import defaultdict
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import pygame
from pygame.examples import aliens

FOLDER, FRAMES, EVERY = Path(sys.argv[1]), 15, 37
saved, ticks = [], count(1)
draw = pygame.sprite.RenderUpdates.draw


def name(sprite):
    images = getattr(sprite, "images", None)
    return f"{type(sprite).__name__}@{images.index(sprite.image)}" if images else ""


def draw_and_save(group, screen):
    changed = draw(group, screen)
    if (tick := next(ticks)) > 200 and tick % EVERY == 0:
        pygame.image.save(screen, FOLDER / f"{len(saved)}.png")
        saved.append([(name(sprite), list(sprite.rect)) for sprite in group])
    if len(saved) == FRAMES:
        (FOLDER / "sprites.json").write_text(json.dumps(saved))
        sys.exit()
    return changed


random.seed(1)
pygame.sprite.RenderUpdates.draw = draw_and_save
pygame.time.Clock = lambda: SimpleNamespace(tick=lambda _: None)
pygame.key.get_pressed = lambda: defaultdict(
    int, {random.choice([pygame.K_LEFT, pygame.K_RIGHT, pygame.K_SPACE]): 1}
)
aliens.Player.kill = lambda _: None
aliens.main()
