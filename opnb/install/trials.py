"""Starting the browser and the sandbox for real: a program can be installed and still be unable to run."""

from opnb.core.errors import Error
from opnb.surfaces.browser import Browser
from opnb.surfaces.browser.chromium import is_sandboxed
from opnb.surfaces.browser.executable import find_chromium
from opnb.surfaces.sandbox import Sandbox


def try_browser() -> str:
    with Browser(size=(640, 360)) as screen:
        screen.evaluate("onmousedown = () => { document.body.style.background = '#0000ff' }; null")
        screen.click(20, 20)
        if screen.frame().pixels[180, 320].tolist() != [0, 0, 255]:
            raise Error("The browser started, but its frame did not show the effect of a click.")
    caveat = "" if is_sandboxed() else ", without its own sandbox"
    return f"{find_chromium()} took a click and showed it{caveat}"


def try_sandbox() -> str:
    with Sandbox(["sleep", "60"], size=(320, 200)) as screen:
        screen.click(20, 20)
        screen.frame()
    return "a program ran in bubblewrap, on a display of its own"
