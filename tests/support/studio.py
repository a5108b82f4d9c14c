"""Two ways to work a Studio: in real JupyterLab with a mouse, and through its link with no browser."""

import hashlib
import re
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import expect

import opnb
from opnb.vision.map.content import Content
from tests.support.fake_view import FakeView
from tests.support.waiting import eventually


class StudioPage:
    """Points at the studio in a notebook. Places are frame pixels."""

    def __init__(self, notebook):
        self.page = notebook.page
        self.root = self.page.locator(".st-studio")
        self.canvas = self.root.get_by_label("Frame", exact=True)
        expect(self.field("Frames")).to_be_visible()
        # From the first scene until there is a frame, the canvas has a shape of its own.
        expect(self.canvas).not_to_have_css("aspect-ratio", "16 / 9")

    def button(self, name):
        return self.root.get_by_role("button", name=name, exact=True)

    def field(self, name):
        return self.root.get_by_label(name, exact=True)

    def card(self, label):
        return self.root.locator(".st-gallery").get_by_role("button", name=label, exact=True)

    def mask(self):
        """The canvas for the brush, once its pictures have loaded and given it a size."""
        expect(self.field("Mask")).to_have_attribute("width", re.compile(r"\d"))
        return self.field("Mask")

    def view(self):
        """Where the frame's top left lies on the canvas, and the zoom."""
        return [float(number) for number in self.canvas.get_attribute("data-view").split(",")]

    def on_page(self, x, y):
        self.canvas.scroll_into_view_if_needed()
        (left, top, zoom), canvas = self.view(), self.canvas.bounding_box()
        return canvas["x"] + left + (x + 0.5) * zoom, canvas["y"] + top + (y + 0.5) * zoom

    def click(self, x, y):
        self.page.mouse.click(*self.on_page(x, y))

    def drag(self, start, end):
        start, end = self.on_page(*start), self.on_page(*end)
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end, steps=3)
        self.page.mouse.up()

    def draw(self, box):
        x, y, w, h = box
        self.drag((x, y), (x + w - 1, y + h - 1))

    def make(self, tool, place, label):
        """Use a tool on a box or a point, and type the new entry's name."""
        self.button(tool).click()
        self.draw(place) if len(place) == 4 else self.click(*place)
        expect(self.field("Name")).to_be_focused()
        self.page.keyboard.type(f"{label}\n")
        expect(self.card(label)).to_have_attribute("aria-pressed", "true")

    def script(self):
        code = self.root.locator(".st-script pre")
        return "".join(code.all_text_contents())

    def brightness(self, x, y):
        """The sum of the channels that the canvas shows at a frame pixel."""
        left, top, zoom = self.view()
        rgba = self.canvas.evaluate(
            "(el, at) => [...el.getContext('2d').getImageData(...at, 1, 1).data]",
            [left + x * zoom, top + y * zoom],
        )
        return sum(rgba[:3])

    @contextmanager
    def writing(self, text):
        """The gesture in the block must add `text` to the Python on show."""
        before = self.script().count(text)
        yield
        eventually(lambda: self.script().count(text) > before)


class Pointer(FakeView):
    """Sends what the front end sends."""

    def __init__(self, studio):
        super().__init__(studio.link)
        self.studio = studio
        self.label = ""

    def look(self, **more):
        return self.request("look", label=self.label, **more)

    def edit(self, edit, *, on=None, **given):
        frame = on or (self.look()["frame"] or {}).get("id")
        done = self.request("edit", edit=edit, label=self.label, frame=frame, given=given)
        self.label = done["label"]
        return done

    def make(self, edit, label, **given):
        self.edit(edit, **given)
        self.edit("rename", to=label)

    def counts(self):
        return {entry["label"]: entry["count"] for entry in self.look()["entries"]}


def replayed(script, original, name):
    """A new map that had only `original`'s frames, after running `script` with it under `name`."""
    copy = opnb.Map()
    kept = original.snapshot()
    copy.restore(
        Content(kept.screen, frames={key: each.changed(expect={}) for key, each in kept.frames.items()})
    )
    exec(script.replace(name, "copy"), {"opnb": opnb, "copy": copy})
    return copy


def contents(map):
    """What a map's files would hold."""
    with TemporaryDirectory() as scratch:
        fresh, folder = opnb.Map(), Path(scratch, "map")
        fresh.restore(map.snapshot())
        if not fresh and not fresh.frames:
            return ""
        text = (fresh.save(folder) / "map.yaml").read_text(encoding="utf-8")
        files = [path for path in folder.rglob("*.*") if path.name != "map.yaml"]
        return text, sorted(hashlib.sha256(path.read_bytes()).hexdigest() for path in files)
