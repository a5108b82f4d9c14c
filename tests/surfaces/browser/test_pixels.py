"""A click lands on the very thing that the frame shows at that pixel."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from opnb import BadArgument, Browser, OutOfFrame, Point
from opnb.surfaces.browser.viewport import Viewport

# Neighbours on every side, the later ones on top, so a miss of one pixel in any direction shows.
TILES = """<style>html { overflow: %s } i { position: absolute; width: 14px; height: 10px }</style>
<div style="width: 3000px; height: 3000px"></div><script>
for (let n = 0; n < 9; n++) {
  const tile = document.body.appendChild(document.createElement("i"));
  tile.style.cssText = `left: ${440 + n %% 3 * 14}px; top: ${630 + Math.floor(n / 3) * 10}px`;
  tile.style.background = `rgb(${n * 30}, 0, 200)`;
  tile.onmousedown = () => hits.push(n);
}
hits = []; scrollTo(402, 596);
</script>"""


def assert_edges_are_exact(browser):
    pixels = browser.frame().pixels
    rows, columns = np.where((pixels == (120, 0, 200)).all(axis=2))
    left, right, top, bottom = columns.min(), columns.max(), rows.min(), rows.max()
    x, y = (left + right) // 2, (top + bottom) // 2
    # Under a fractional zoom, an edge falls inside a pixel, which is then a blend of both tiles.
    gap = 1 if browser.zoom == int(browser.zoom) else 2
    inside = [(left, top), (right, bottom), (left, bottom), (right, top)]
    for point in [*inside, (left - gap, y), (right + gap, y), (x, top - gap), (x, bottom + gap)]:
        browser.click(*point, hold=0)
    assert browser.evaluate("hits.splice(0)") == [4, 4, 4, 4, 3, 5, 1, 7]


@pytest.mark.parametrize("capture", ["xvfb", "cdp"])
@pytest.mark.parametrize("scale", [1, 1.5, 2])
def test_clicks_are_exact_at_any_scale_zoom_and_scroll(site, capture, scale):
    with Browser(size=(401, 301), scale=scale, capture=capture) as browser:
        for overflow, zooms in ("scroll", (1, 2, 1.25)), ("hidden", (0.67, 1)):
            browser.goto(site.page(TILES % overflow))
            for zoom in zooms:
                browser.zoom = zoom
                assert_edges_are_exact(browser)
                frame = browser.frame()
                assert frame.size == browser.size == (round(401 * scale), round(301 * scale))
                assert frame.scale == pytest.approx(browser.evaluate("devicePixelRatio")) == scale * zoom
            scrollbar = browser.evaluate("innerWidth - document.documentElement.clientWidth")
            assert (scrollbar > 0) == (overflow == "scroll")
        assert browser.capture == capture
        with pytest.raises(OutOfFrame, match="outside the"):
            browser.click(browser.size[0], 0)


def test_clicks_are_exact_under_a_zoom_that_the_profile_remembers(site, tmp_path):
    double = np.log(2) / np.log(1.2)
    (tmp_path / "Default").mkdir()
    (tmp_path / "Default/Preferences").write_text(
        json.dumps({"partition": {"default_zoom_level": {"x": double}}})
    )
    with Browser(site.page(TILES % "scroll"), size=(400, 300), profile=tmp_path) as browser:
        assert browser.frame().scale == browser.evaluate("devicePixelRatio")
        assert_edges_are_exact(browser)


@given(
    size=st.tuples(st.integers(16, 2000), st.integers(16, 2000)),
    scale=st.sampled_from([1, 1.25, 1.5, 2, 3]),
    zoom=st.floats(0.25, 5),
    screen_scale=st.sampled_from([1, 1.5, 2]),
    share=st.floats(0, 1),
)
def test_the_page_covers_the_frame_and_a_position_stays_in_its_layout_pixel(
    size, scale, zoom, screen_scale, share
):
    viewport = Viewport(size, scale, zoom)
    width, _ = viewport.frame_size
    assert -0.51 <= viewport.css_size[0] * viewport.ratio - width <= viewport.ratio + 0.51
    x = round(share * (width - 1))
    position, _ = viewport.position(Point(x, 0), screen_scale)
    layout_pixel = viewport.ratio / screen_scale
    assert -0.01 * layout_pixel <= x + 0.5 - position * screen_scale < layout_pixel


@pytest.mark.parametrize(
    "options",
    [
        {"size": (0, 100)},
        {"size": 800},
        {"size": (5000, 100), "scale": 2},
        {"scale": 0},
        {"scale": "2"},
        {"capture": "x11"},
        {"capture": "xvfb", "headless": False},
        {"cdp_url": "127.0.0.1:1", "profile": "work"},
        {"debug_port": True},
        {"allow": ["file:///etc"]},
        {"url": "two words"},
    ],
    ids=str,
)
def test_a_bad_option_is_refused_before_anything_starts(options):
    with pytest.raises(BadArgument):
        Browser(**options)
