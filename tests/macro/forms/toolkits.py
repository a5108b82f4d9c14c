"""One seeded form, shown by each toolkit, and a score for the form steps on it.

A native program takes a folder, the layout, the theme and the zoom. It reads one control or menu item from
each line of `form` in that folder, and keeps each control's value in `state`.
"""

import random
import time
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import opnb
from opnb.macro import check, choose, fill, menu
from tests.macro.forms.web_pages import page

PROGRAMS = Path(__file__).with_name("programs")
LAYOUTS = ("left", "above", "right", "inside")
TUNED = ("gtk", "qt", "tk", "bootstrap", "mdui", "html")
NAMES = ("Name", "Last name", "Company name", "Email", "City", "Street", "Phone", "Job title", "Country code")
VALUES = (
    *("Marta Ilves", "o.berg@example.org", "Zoë Müller", "+47 555 0134", "12 Hill Road", "Q3 report, final"),
    *("A value that is far too long to fit in the field where it is typed", "X", "10115", "it's 50% off"),
)
FLAGS = ("Send updates", "Remember me", "Gift wrap", "Open on start", "Show grid", "Auto save", "Dark mode")
COUNTRIES = """Albania Algeria Angola Austria Australia Belgium Bolivia Brazil Canada Chile China
Cuba Denmark Egypt Estonia Finland France Ghana Greece Guinea Iceland India Iran Iraq Ireland Italy
Japan Kenya Latvia Mali Malta Mexico Nepal Niger Nigeria Norway Oman Peru Poland Spain Sudan Sweden
Togo Uganda Yemen Zambia""".split()  # noqa: SIM905
MENUS = (
    *("File", "File>New", "File>Open...", "File>Save", "File>Save As...", "File>Export", "File>Export>PDF"),
    *("File>Export>Image", "File>Export>Image>PNG", "File>Export>Image>JPEG", "File>Print", "File>Delete"),
    *("Edit", "Edit>Undo", "Edit>Copy", "Edit>Name", "View", "View>Zoom In", "View>Zoom Out"),
)


@dataclass
class Control:
    kind: str
    caption: str
    value: str = ""
    options: tuple = ()
    enabled: bool = True


@dataclass
class Form:
    layout: str = "left"
    theme: str = "light"
    zoom: float = 1
    controls: list = field(default_factory=list)
    columns: int = 2
    disabled_items = ("File>Print",)

    @classmethod
    def seeded(cls, seed, toolkit, theme):
        """Every kind of control, in an order, a layout and a zoom that depend on the seed."""
        dice = random.Random(f"{seed} {toolkit} {theme}")
        names, flags = dice.sample(NAMES, 4), dice.sample(FLAGS, 5)
        controls = [
            *(
                Control("text", name, value)
                for name, value in zip(names, ["", "", "Old value"], strict=False)
            ),
            Control("text", names[3], "Locked", enabled=False),
            Control("password", "Password", dice.choice(["", "earlier"])),
            Control("area", "Notes", dice.choice(["", "Some earlier notes"])),
            Control("spin", "Quantity", "7"),
            *(Control("check", flag, value) for flag, value in zip(flags, "01", strict=False)),
            Control("check", flags[2], "0", enabled=False),
            *(Control("switch", flag, value) for flag, value in zip(flags[3:], "01", strict=True)),
            Control("radio", "Drink", "Tea", ("Tea", "Coffee", "Cocoa")),
            Control("combo", "Size", "Medium", ("Small", "Medium", "Large", "Extra large")),
            Control("combo", "Country", dice.choice(COUNTRIES), tuple(COUNTRIES)),
            Control("list", "Region", "Albania", tuple(COUNTRIES)),
        ]
        dice.shuffle(controls)
        layout = LAYOUTS[(seed + (theme == "dark")) % len(LAYOUTS)]
        return cls(layout, theme, (1, 1, 1.25, 1, 2, 1.5)[seed % 6], controls)

    def items_of(self, path):
        return [each for each in MENUS if each.rpartition(">")[0] == path]

    def is_captioned(self, control):
        is_empty_line = control.kind in ("text", "password") and not control.value
        return control.kind != "check" and not (self.layout == "inside" and is_empty_line)

    def lines(self):
        for path in MENUS:
            yield "menu", path, "", "", int(path not in self.disabled_items), 0, 0, 0
        for n, each in enumerate(self.controls):
            own = each.kind, each.caption, each.value, "|".join(each.options), int(each.enabled)
            yield *own, *divmod(n, self.columns), int(self.is_captioned(each))


@contextmanager
def shown(toolkit, form):
    """Gives the surface, and a function for the program's own values, by caption."""
    size = round(1060 * form.zoom), round((860 if toolkit == "mdui" else 760) * form.zoom)
    with TemporaryDirectory() as name:
        folder = Path(name)
        if toolkit in ("bootstrap", "mdui", "html"):
            (folder / "form.html").write_text(page(toolkit, form))
            with opnb.Browser(folder / "form.html", size=size) as browser:
                browser.zoom = form.zoom
                yield browser, lambda: browser.evaluate("state()")
            return
        if toolkit in ("tk", "swing") and form.layout == "inside":
            form.layout = "above"
        (folder / "form").write_text("".join("\t".join(map(str, line)) + "\n" for line in form.lines()))
        whole = int(form.zoom)
        program = {
            "gtk": [
                f"GTK_THEME=Adwaita:{form.theme}",
                f"GDK_SCALE={whole}",
                f"GDK_DPI_SCALE={form.zoom / whole}",
            ],
            "qt": [f"QT_SCALE_FACTOR={form.zoom}"],
            "tk": ["wish", PROGRAMS / "tk_form.tcl"],
            "swing": ["java", f"-Dsun.java2d.uiScale={whole}", PROGRAMS / "SwingForm.java"],
        }[toolkit] + ["/usr/bin/python3", PROGRAMS / f"{toolkit}_form.py"] * (toolkit in ("gtk", "qt"))
        command = ["env", "LC_ALL=C.UTF-8", *map(str, [*program, folder, form.layout, form.theme, form.zoom])]
        with opnb.Sandbox(command, size=size, share=[folder, PROGRAMS]) as sandbox:
            yield sandbox, lambda: _next_state(folder / "state", sandbox.programs[0])


def _next_state(path, program):
    for _ in range(2):
        path.unlink(missing_ok=True)
        deadline = time.monotonic() + 20
        while not path.exists():
            assert time.monotonic() < deadline, program.stderr
            time.sleep(0.01)
    return dict(line.replace("\\n", "\n").split("\t") for line in path.read_text().split("\n")[:-1])


def trials(form, seed, *, menus=True):
    """Each step, with the name and the value that it must leave. A value of None means that it must fail."""
    dice = random.Random(seed)
    for control in dice.sample(form.controls, len(form.controls)):
        caption, others = control.caption, [each for each in control.options if each != control.value]
        if control.kind in ("check", "switch"):
            for on in dice.sample([True, False], 2) if control.enabled else [True]:
                yield check(caption, on, timeout=3), caption, str(int(on)) if control.enabled else None
        elif control.kind == "radio":
            yield check(others[0], timeout=3), caption, others[0]
            yield choose(caption, others[1], timeout=3), caption, others[1]
        elif others:
            yield choose(caption, option := dice.choice(others), timeout=3), caption, option
        else:
            special = {
                "spin": dice.randrange(10, 500),
                "area": "First line\nand a second",
                "password": "hunter2!x",
            }
            value = special.get(control.kind) or dice.choice(VALUES)
            yield fill(caption, value, timeout=3), caption, str(value) if control.enabled else None
    for path in ("File>Save", "File>Export>Image>JPEG", "File>Print", "Edit>Name", "File>Save As...") * menus:
        yield menu(*path.split(">"), timeout=3), "menu", None if path in form.disabled_items else path


def score(toolkit, form, seed, report=lambda *_: None, only=lambda step: True):
    """Counts of steps that were right, that failed though they need not, and that were wrong.

    Wrong is a change to any other control or to an unasked value, or an ending as done without the value.
    """
    counts = Counter(right=0, failed=0, wrong=0)
    with shown(toolkit, form) as (screen, state):
        bot, after = opnb.Controller(screen, opnb.Map()), state()
        for step, name, value in trials(form, seed, menus=toolkit != "html"):
            if not only(step):
                continue
            before = after
            (run := bot.start(opnb.Macro(step))).wait(check=False)
            after = state()
            if name == "menu" and value:
                value = f"{before[name]}|{value}".lstrip("|")
            wanted = before if value is None else before | {name: value}
            if after == wanted and run.ok == (value is not None):
                outcome = "right"
            else:
                outcome = "wrong" if run.ok or after not in (before, wanted) else "failed"
            counts[outcome] += 1
            if outcome != "right":
                report(outcome, step, run, dict(after.items() - before.items()))
    return counts
