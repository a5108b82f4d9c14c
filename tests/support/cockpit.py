"""Using a cockpit in real JupyterLab, by mouse and keyboard alone."""

from playwright.sync_api import expect

GROVE = """\
import opnb
from opnb.macro import *

screen = opnb.Browser(opnb.demo_url({demo}))
bot = opnb.Controller(screen, opnb.Map("{map}"))
cockpit = opnb.Cockpit(bot)
cockpit"""

COUNT_DRAWS = """() => {
  const context = ImageBitmapRenderingContext.prototype, draw = context.transferFromImageBitmap;
  window.draws = 0;
  context.transferFromImageBitmap = function (picture) { draws++; draw.call(this, picture) };
}"""
"""Makes a Lab page count, in `draws`, the pictures that its feeds draw."""


def grove_cell(map="my-grove", **demo):
    return GROVE.format(map=map, demo=", ".join(f"{name}={value!r}" for name, value in demo.items()))


class CockpitView:
    def __init__(self, notebook, cell=0):
        self.page = notebook.page
        self.root = notebook.cell(cell).locator(".opnb-cockpit")
        self.status = self.root.locator(".opnb-status")
        self.picture = self.root.locator(".opnb-picture")
        self.python = self.root.get_by_role("region", name="Python").locator("pre")
        self.rows = self.root.get_by_role("log").locator(".opnb-item")
        self.message = self.root.get_by_label("Message", exact=True)

    def button(self, name):
        return self.root.get_by_role("button", name=name, exact=True)

    def tab(self, name):
        return self.root.get_by_role("tablist", name="Panels").get_by_role("tab", name=name)

    def say(self, text):
        self.message.fill(text)
        self.message.press("Enter")
        expect(self.message).to_have_value("")

    def wait_for(self, status):
        expect(self.status).to_have_text(status)

    def show(self):
        self.root.evaluate("root => root.scrollIntoView({block: 'center'})")

    def at(self, x, y):
        """Where on the page the middle of a frame pixel is."""
        self.picture.evaluate("picture => picture.scrollIntoView({block: 'nearest'})")
        box = self.picture.bounding_box()
        width, height = map(int, self.root.locator(".opnb-stage").get_attribute("data-size").split("×"))
        return box["x"] + (x + 0.5) * box["width"] / width, box["y"] + (y + 0.5) * box["height"] / height

    def click(self, x, y, **options):
        self.page.mouse.click(*self.at(x, y), **options)

    def drag(self, start, end):
        start, end = self.at(*start), self.at(*end)
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end, steps=5)
        self.page.mouse.up()

    def capture(self, box, label):
        x, y, w, h = box
        self.button("Capture").click()
        expect(self.root.locator(".opnb-pad")).to_be_visible()
        self.drag((x, y), (x + w - 1, y + h - 1))
        self.page.keyboard.type(label)
        self.page.keyboard.press("Enter")
        expect(self.python).to_contain_text(f'["{label}"] = ')
        # The line may come before the answer, which brings back the feed and moves the focus.
        expect(self.root.locator(".opnb-pad")).to_be_hidden()

    def color_at(self, x, y):
        """The colour that the live feed shows at a frame pixel."""
        return self.root.locator(".opnb-live canvas").evaluate(
            """(feed, [x, y]) => {
                const context = new OffscreenCanvas(1, 1).getContext("2d");
                context.drawImage(feed, -x, -y);
                return [...context.getImageData(0, 0, 1, 1).data].slice(0, 3);
            }""",
            [x, y],
        )


def middle(box):
    x, y, w, h = box
    return x + w // 2, y + h // 2
