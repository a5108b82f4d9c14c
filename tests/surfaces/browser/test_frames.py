import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from opnb import Browser
from opnb.surfaces.browser import loop
from opnb.surfaces.browser.render_thread import RenderThread
from tests.support.previews import await_blue_preview
from tests.support.site import box, button
from tests.support.waiting import eventually

COUNTER = """<html style="background: rgb(0, 0, 0)"><script>
n = 0; paint = () => { document.documentElement.style.background = `rgb(${++n}, 0, 0)` };
onclick = onkeyup = %s;
</script>"""


def red(frame):
    return frame.pixels[200, 200, 0]


@pytest.mark.parametrize("handler", ["paint", "() => requestAnimationFrame(paint)"])
def test_a_frame_shows_what_the_last_input_painted(browser, show, full, handler):
    show(COUNTER % handler)
    for count in range(1, 200 if full else 16):
        browser.click(5, 5, hold=0) if count % 2 else browser.hold("a", 0)
        assert red(browser.frame()) == count
    assert browser.capture == browser.expected_capture


def test_a_render_thread_that_is_held_up_or_replaced_is_not_taken_to_have_finished(site):
    def gpu_process():
        processes = psutil.Process(browser.pid).children(recursive=True)
        return next(each for each in processes if "--type=gpu-process" in " ".join(each.cmdline()))

    with Browser(site.page(COUNTER % "null"), size=(300, 300), capture="xvfb") as browser:
        browser.frame()
        thread, process = RenderThread(browser.pid), gpu_process()
        eventually(thread.is_idle)
        process.suspend()
        eventually(lambda: not thread.is_idle())
        process.kill()
        browser.evaluate("paint()")
        assert red(browser.frame()) == 1
        eventually(thread.is_idle)


def test_a_frame_shows_what_a_script_a_hover_and_a_scroll_did(browser, show):
    show(COUNTER % "null" + f"<style>p:hover {{ background: blue }}</style><p {box(0, 900, 400, 900)}>")
    browser.evaluate("paint()")
    assert red(browser.frame()) == 1
    browser.scroll(450, 10, dy=900)
    assert browser.evaluate("scrollY") == 900
    browser.move(200, 200)
    assert tuple(browser.frame().pixels[200, 200]) == (0, 0, 255)


def test_a_still_page_gives_the_same_frame_and_the_faintest_change_ends_a_wait(browser, show):
    show(COUNTER % "null")
    before = browser.frame()
    assert browser.frame() is before
    assert browser.next_frame(before, 0.3) is before
    browser.evaluate("void setTimeout(paint, 300)")
    assert red(browser.next_frame(before, 30)) == 1


def test_frames_keep_coming_while_the_page_navigates(browser, show, site):
    url = site.page(
        "<script>if (location.search.length < 12) location.search += 'x'</script><body bgcolor=red>"
    )
    show(button(f"location = '{url}'"))
    browser.click(50, 15)
    eventually(lambda: browser.frame().size == browser.size and browser.url.endswith("x" * 11))
    eventually(lambda: tuple(browser.frame().pixels[9, 9]) == (255, 0, 0))


@pytest.mark.parametrize("size", [(700, 500), (200, 120), (2700, 200)])
def test_resizing_changes_the_page_and_the_frame(browser, show, size):
    show(
        '<body bgcolor=red><div style="position: fixed; right: 0; bottom: 0; padding: 1px; background: blue">'
    )
    browser.resize(size)
    frame = browser.frame()
    assert frame.size == size == tuple(browser.evaluate("[innerWidth, innerHeight]"))
    assert [tuple(frame.pixels[-n, -n]) for n in (2, 3)] == [(0, 0, 255), (255, 0, 0)]
    assert browser.next_preview(None, 30).size == size


def test_the_first_frame_after_a_resize_shows_what_the_resize_handler_drew(browser, show):
    show("<script>onresize = () => document.body.style.background = `rgb(${innerWidth - 300} 0 0)`</script>")
    for width in (500, 320, 480, 340, 460):
        browser.resize((width, 240))
        assert browser.frame().pixels[100, 100].tolist() == [width - 300, 0, 0]


def test_a_screenshot_in_flight_does_not_undo_a_resize(browser, show):
    show("<marquee>Moving</marquee>")
    with ThreadPoolExecutor() as pool:
        for width in (500, 320, 480, 340):
            looking = [pool.submit(browser.frame) for _ in range(3)]
            browser.resize((width, 240))
            assert all(each.result() for each in looking)
            assert browser.evaluate("innerWidth") == width


def test_the_browser_draws_nothing_of_its_own_over_the_page(browser, show, site):
    french = "<html lang=fr><body bgcolor=red text=red>" + "Voici une page écrite en français. " * 9
    fields = f"<input name=user value=ada><input type=password name=word title=Tip {box(0, 100)}>"
    show(f"<form method=post action={site.page(french)}>{fields}<button></button></form>")
    browser.click(50, 110)
    browser.type("correct horse\n")
    frame = eventually(
        lambda: (frame := browser.frame()) and red(frame) == 255 > frame.pixels[0, 0, 1] and frame
    )
    browser.click(300, 200, "right")
    frame = browser.next_frame(frame, 1)
    assert (frame.pixels == (255, 0, 0)).all()
    assert browser.capture == browser.expected_capture


def test_an_unforeseen_overlay_is_noticed_and_photographed_around(browser, show, site, notices):
    # Chromium's question about opening another program darkens the whole page.
    show("<body bgcolor=red>" + button(f"location = '{site.serve(b'', status=302, location='opnb-test:x')}'"))
    browser.click(50, 15)
    eventually(lambda: [notice for notice in notices if notice.kind == "external"])
    eventually(lambda: browser.frame() and browser.capture == "cdp")
    assert tuple(browser.frame().pixels[100, 240]) == (255, 0, 0)
    show(button("document.title = 'heard'"))
    browser.click(50, 15)
    assert browser.evaluate("document.title") == "heard"
    eventually(lambda: browser.frame() and browser.capture == browser.expected_capture)


def drain(browser, preview, quiet=0.7):
    while newer := browser.next_preview(preview, quiet):
        preview = newer
    return preview


def test_the_feed_is_silent_while_the_page_is_still_even_as_frames_are_taken(browser, show):
    show("<body bgcolor=blue><h1>Still</h1>")
    preview = drain(browser, await_blue_preview(browser))
    browser.move(9, 200)
    browser.frame()
    assert browser.next_preview(preview, 0.7) is None


def test_the_feed_delivers_what_a_raw_screencast_does(browser, show):
    """The page takes each step only when asked, so a slow machine loses no frame on either side."""
    show(COUNTER.replace("++n", "n += 8") % "null")
    raw, ours, done = set(), set(), threading.Event()

    async def screencast(page):
        cdp = await page.context.new_cdp_session(page)

        def on_frame(event):
            raw.add(event["data"])
            loop.spawn(cdp.send("Page.screencastFrameAck", {"sessionId": event["sessionId"]}))

        cdp.on("Page.screencastFrame", on_frame)
        await cdp.send("Page.startScreencast", {"format": "jpeg"})
        return cdp

    def watch(preview=None):
        while not done.is_set():
            if newer := browser.next_preview(preview, 0.1):
                ours.add((preview := newer).jpeg)

    cdp = browser.run_on_page(screencast)
    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        for step in range(1, 21):
            eventually(lambda step=step: len(raw) >= step and len(ours) >= step)
            browser.evaluate("paint()")
            time.sleep(1 / 60)
    finally:
        done.set()
        watcher.join()
        browser.run_on_page(lambda _: cdp.detach())
    assert len(ours) >= 0.9 * len(raw) >= 18
