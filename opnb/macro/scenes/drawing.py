"""The graph of scenes as SVG. It takes its colours from the page's text, so it suits any theme."""

import math
from collections.abc import Mapping
from html import escape

from opnb.core.secrets import redact
from opnb.macro.model.python_source import one_line, shorten
from opnb.macro.model.scenes import Scene, single

_WIDTH, _PICTURE, _CAPTION = 128, 84, 22
_HEIGHT = _PICTURE + _CAPTION
_GAP_X, _GAP_Y, _MARGIN = 26, 48, 8
_PER_ROW = 6
_LONGEST_NAME = 16

_Spot = tuple[float, float]


def draw(scenes: Mapping[str, Scene], thumbnails: dict[str, str]) -> str:
    """Each scene is a `<g data-scene>`. Popups have a dashed edge, and an arrow's tooltip has its steps."""
    scenes = dict(scenes)
    rows = _rows(scenes)
    width = max(map(len, rows)) * (_WIDTH + _GAP_X) - _GAP_X + 2 * _MARGIN
    height = len(rows) * (_HEIGHT + _GAP_Y) - _GAP_Y + 2 * _MARGIN
    centers = {
        name: (
            width / 2 + (column - (len(row) - 1) / 2) * (_WIDTH + _GAP_X),
            _MARGIN + _HEIGHT / 2 + number * (_HEIGHT + _GAP_Y),
        )
        for number, row in enumerate(rows)
        for column, name in enumerate(row)
    }
    arrows = [
        _arrow(centers[name], centers[to], f"{name} → {to}: {shorten(one_line(single(steps)))}")
        for name, scene in scenes.items()
        for to, steps in scene.exits.items()
        if to in centers
    ]
    cards = [_card(scenes, name, center, thumbnails.get(name)) for name, center in centers.items()]
    # Without these classes, JupyterLab would typeset text between two dollar signs as mathematics.
    return (
        f'<svg class="tex2jax_ignore mathjax_ignore" role="group" aria-label="Scenes" width="{width}" '
        f'viewBox="0 0 {width} {height}" style="max-width:100%;min-width:{0.7 * width:.0f}px;height:auto" '
        'font-family="sans-serif" '
        f'font-size="13" fill="currentColor">{"".join(arrows + cards)}</svg>'
    )


def _rows(scenes: Mapping[str, Scene]) -> list[list[str]]:
    """The scene with most exits comes first, then its neighbours, and so on. Lone scenes come last."""
    linked: dict[str, list[str]] = {name: [] for name in scenes}
    for name, scene in scenes.items():
        for to in filter(linked.__contains__, scene.exits):
            linked[name].append(to)
            linked[to].append(name)
    left = sorted(filter(linked.get, linked), key=lambda name: -len(scenes[name].exits))
    levels = []
    while left:
        level = left[:1]
        while level:
            levels.append(level)
            left = [name for name in left if name not in level]
            level = list(dict.fromkeys(other for name in level for other in linked[name] if other in left))
    levels.append([name for name in linked if not linked[name]])
    return [level[n : n + _PER_ROW] for level in levels for n in range(0, len(level), _PER_ROW)]


def _card(scenes: Mapping[str, Scene], name: str, center: _Spot, thumbnail: str | None) -> str:
    scene = scenes[name]
    shown = redact(name)
    shown = shown if len(shown) <= _LONGEST_NAME else f"{shown[: _LONGEST_NAME - 1]}…"
    tip = f"{name}: {shorten(one_line(scene.when))}"
    if scene.dismiss:
        tip += f"\nA popup, dismissed by {shorten(one_line(single(scene.dismiss)))}"
    inside = f'x="4" y="4" width="{_WIDTH - 8}" height="{_PICTURE - 4}"'
    middle = f'x="{_WIDTH / 2}" text-anchor="middle"'
    unseen = f'<text {middle} y="{_PICTURE / 2 + 6}" opacity=".6">not seen yet</text>'
    picture = f'<image {inside} href="{thumbnail}"/>' if thumbnail else unseen
    corner, dashes = f"{center[0] - _WIDTH / 2} {center[1] - _HEIGHT / 2}", "4 3" if scene.dismiss else "none"
    return (
        f'<g data-scene="{escape(name)}" transform="translate({corner})">'
        f"<title>{escape(redact(tip))}</title>"
        f'<rect width="{_WIDTH}" height="{_HEIGHT}" rx="6" style="fill:var(--jp-layout-color1,Canvas)" '
        f'stroke="currentColor" stroke-opacity=".45" stroke-dasharray="{dashes}"/>'
        f'{picture}<text {middle} y="{_HEIGHT - 7}" font-weight="600">'
        f"{escape(shown)}</text></g>"
    )


def _arrow(start: _Spot, end: _Spot, tip: str) -> str:
    """It runs between the edges that face each other, and a little to its right, to clear the way back."""
    (x1, y1), (x2, y2) = start, end
    across, down = math.copysign(1, x2 - x1), math.copysign(1, y2 - y1)
    if y1 == y2 and abs(x2 - x1) <= _WIDTH + _GAP_X + 1:
        x1, x2, y1 = x1 + across * _WIDTH / 2, x2 - across * _WIDTH / 2, y1 + 6 * across
        y2, bend = y1, ((x1 + x2) / 2, y1)
    elif y1 == y2:
        x1, x2, y1 = x1 + across * _WIDTH / 4, x2 - across * _WIDTH / 4, y1 + _HEIGHT / 2
        y2, bend = y1, ((x1 + x2) / 2, y1 + _GAP_Y * (0.3 + 0.05 * across))
    else:
        spread = max(-1, min(1, (x2 - x1) / (3 * _WIDTH))) * (_WIDTH / 2 - 14)
        x1, x2 = x1 + (spread if down > 0 else 0) - 6 * down, x2 - (spread if down < 0 else 0) - 6 * down
        y1, y2 = y1 + down * _HEIGHT / 2, y2 - down * _HEIGHT / 2
        bend = x2 if down > 0 else x1, (y1 + y2) / 2
    angle = math.degrees(math.atan2(y2 - bend[1], x2 - bend[0]))
    return (
        f'<g opacity=".6"><title>{escape(redact(tip))}</title>'
        f'<path d="M{x1:.0f} {y1:.0f}Q{bend[0]:.0f} {bend[1]:.0f} {x2:.0f} {y2:.0f}" fill="none" '
        f'stroke="currentColor" stroke-width="1.3"/>'
        f'<path d="M0 0l-8 -3.5v7z" transform="translate({x2:.0f} {y2:.0f}) rotate({angle:.0f})"/></g>'
    )
