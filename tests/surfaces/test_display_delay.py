import time

import opnb

PAGE = """<p>Still</p><script>
changes = [];
onload = () => new MutationObserver((all) => changes.push(...all))
  .observe(document, { subtree: true, attributes: true, childList: true });
</script>"""


def test_a_browsers_delay_is_measured_without_leaving_a_mark(tmp_path):
    page = tmp_path / "page.html"
    page.write_text(PAGE)
    with opnb.Browser(page.as_uri(), size=(400, 200)) as screen:
        unmeasured, before, began = screen.latency, screen.frame(), time.monotonic()
        while not screen._measure_latency(0):
            assert time.monotonic() < began + 30
        assert 0 < screen.latency != unmeasured
        assert screen.frame().same_pixels(before)
        assert screen.evaluate("[changes.length, document.adoptedStyleSheets.length]") == [0, 0]
