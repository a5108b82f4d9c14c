"""Forms in many styles, and a person who fills them in through the cockpit's input path."""

import json
import random
from dataclasses import dataclass, field

import opnb
from opnb import Point
from opnb.macro import stable, wait
from opnb.surfaces.inputs import Button, Key, Move, Wheel
from tests.support.waiting import eventually

SWITCHES = """
input[type=checkbox] { appearance: none; width: 38px; height: 20px; border-radius: 10px;
  vertical-align: middle; background: radial-gradient(circle at 10px, #fff 7px, #aab 8px) }
input[type=checkbox]:checked { background: radial-gradient(circle at 28px, #fff 7px, #2a6 8px) }
"""
STYLES = {
    "plain": "body { font: 16px 'Liberation Sans' }",
    "dark": """:root { color-scheme: dark } body { font: 15px 'DejaVu Sans'; background: #1c1f26 }
        input, select, button, textarea { font: inherit }""",
    "dense": """body { font: 12px 'Liberation Sans' } p, fieldset, h1 { margin: 1px; padding: 1px 3px }
        h1 { font-size: 14px } input, select, button { font: inherit; margin: 1px }""",
    "custom": SWITCHES
    + """body { font: 16px 'Liberation Sans'; background: #eef1f6 } p { margin: 8px 0 }
        form { background: #fff; padding: 4px 20px; border-radius: 10px; box-shadow: 0 2px 8px #0003 }
        fieldset { border: 0; margin: 0 } legend { font-weight: bold } label:hover { color: #05c }
        .field, select { font: inherit; padding: 6px; border: 1px solid #ccd; border-radius: 6px; outline: 0 }
        .field:focus { border-color: #48f; box-shadow: 0 0 0 3px #48f4 }
        input[type=radio] { appearance: none; width: 18px; height: 18px; border: 2px solid #889;
          border-radius: 9px; vertical-align: middle }
        input[type=radio]:checked { border: 6px solid #36d }
        button { font: inherit; padding: 8px 18px; color: #fff; background: #36d; border: 0;
          border-radius: 6px }
        button:hover { background: #138 }""",
    "serif": """body { font: 19px 'Liberation Serif'; color: #432;
          background: linear-gradient(#fdf6e3, #e8dcb8) }
        p { margin: 6px 0 } .title { display: block } input { accent-color: #a40 }
        .field { font: inherit; background: none; border: 0; border-bottom: 1px solid #864; outline: 0 }
        tr:hover { background: #fe9 } td { border-bottom: 1px solid #cba }""",
}


def labelled(caption, control):
    return f"<p><label><span class=title>{caption}</span> {control}</label></p>"


def entry(caption, name, kind="text", more=""):
    return labelled(caption, f"<input class=field id={name} name={name} type={kind} {more}>")


def group(legend, name, kind, captions, between="<br>"):
    ids = [f"{name}-{caption.lower().replace(' ', '-')}" for caption in captions]
    items = [
        f"<label><input type={kind} name={name} id={id} value='{caption}'> "
        f"<span id={id}-label>{caption}</span></label>"
        for id, caption in zip(ids, captions, strict=True)
    ]
    return f"<fieldset><legend>{legend}</legend><div class=items>{between.join(items)}</div></fieldset>"


def select(caption, name, options, more=""):
    items = "".join(f"<option id={name}-{option.lower()}>{option}" for option in options)
    return labelled(caption, f"<select id={name} name={name} {more}>{items}</select>")


def stepper(name):
    def button(word, sign):
        change = f"$('count-{name}').value -= {sign}1 * -1"
        return f'<button type=button id={word}-{name} onclick="{change}">{sign}</button>'

    number = f"<input id=count-{name} name={name} value=1 readonly style='width: 24px; text-align: center'>"
    return f"<p>{name} {button('fewer', '-')} {number} {button('more', '+')}</p>"


def card(name):
    """A label whose only mark is a tick in a far corner."""
    return f"""<style>.card {{ border: 1px solid #888; margin: 4px; padding: 26px; position: relative }}
        .card:has(:checked)::after {{ content: '✔'; position: absolute; right: 4px; top: 0 }}</style>
        <label class=card style="width: 150px"><input hidden type=checkbox id=tick-{name} name={name}>
        <br><b id={name}>{name}</b></label>"""


def table(heads, rows):
    body = "".join(f"<tr>{''.join(f'<td>{cell}' for cell in row)}" for row in rows)
    head = "".join(f"<th>{head}" for head in heads)
    return f"<table cellpadding=4><thead><tr>{head}<tbody class=items>{body}</table>"


@dataclass
class Form:
    """`start` is a script that gives the controls which the person uses another start state."""

    body: str
    actions: list[tuple]
    start: str
    sent: dict = field(default_factory=dict)

    def html(self, style):
        return f"""<!doctype html><meta charset=utf-8><style>{style}</style><h1>Request</h1>
            <form onsubmit="event.preventDefault(); const data = new FormData(this);
              const pairs = [...data.keys()].map(key => [key, data.getAll(key).sort().join()]);
              window.sent = Object.fromEntries(pairs);
              note.textContent = 'Thank you'">{self.body}<p><button id=send>Send request</button></form>
            <p id=note></p><script>const $ = id => document.getElementById(id)</script>"""


SEND = ("click", "send")
FORMS = {
    "choices": Form(
        group("Garden", "plant", "checkbox", ["Fern", "Fern moss", "Ivy", "Thyme"])
        + group("Delivery", "post", "radio", ["Courier", "Locker", "Collect"])
        + group("Gift wrap", "wrap", "radio", ["Yes", "No"], " ")
        + group("Newsletter", "news", "radio", ["Yes", "No"], " "),
        [
            ("click", "plant-fern"),
            ("click", "plant-thyme-label"),
            ("click", "post-collect"),
            ("click", "news-yes"),
            ("click", "wrap-no-label"),
            SEND,
        ],
        "for (const id of ['plant-fern', 'plant-thyme', 'post-locker', 'wrap-yes']) $(id).checked = true",
        {"plant": "Fern,Thyme", "post": "Collect", "wrap": "No", "news": "Yes"},
    ),
    "fields": Form(
        "<div class=items>"
        + entry("Street", "street")
        + entry("Town", "town")
        + entry("Region", "region")
        + "</div>"
        + entry("Guests", "guests", "number", "value=2 style='width: 90px'")
        + entry("Arrival", "day", "date"),
        [
            ("click", "town", 0.7),
            ("type", "Leeds"),
            ("spin", "guests"),
            ("click", "day", 0.1),
            ("type", "03142027"),
            SEND,
        ],
        "$('guests').value = 5; $('town').value = 'York'",
        {"street": "", "town": "Leeds", "region": "", "guests": "3", "day": "2027-03-14"},
    ),
    "lists": Form(
        select("Wood", "wood", ["Ash", "Birch", "Cedar", "Larch"], "size=4 style='width: 150px'")
        + "<div class=items>"
        + select("Front", "front", ["Matt", "Gloss", "Satin"])
        + select("Back", "back", ["Matt", "Gloss", "Satin"])
        + "</div>",
        [("click", "wood-ash", 0.8), ("choose", "back", 2), SEND],
        "$('back').value = 'Gloss'; $('wood').value = 'Larch'",
        {"wood": "Ash", "front": "Matt", "back": "Satin"},
    ),
    "sliders": Form(
        "<div class=items>"
        + "".join(
            labelled(name.title(), f"<input type=range id={name} name={name} value={start}>")
            for name, start in [("bass", 50), ("middle", 16), ("treble", 50)]
        )
        + "</div>",
        [("click", "middle", 0.8), ("drag", "treble", 0.5, 0.2), SEND],
        "$('treble').value = 52",
    ),
    "table": Form(
        table(
            ["Name", "Team", "Read", "Write", ""],
            [
                [
                    name,
                    team,
                    *(
                        f"<input type=checkbox name={right} id={right}-{name} value={name}>"
                        for right in ("read", "write")
                    ),
                    f"<button type=button id=lead-{name} onclick=\"lead.value = '{name}'\">Promote</button>",
                ]
                for name, team in [
                    ("Amara", "Sales"),
                    ("Bruno", "Legal"),
                    ("Chen", "Sales"),
                    ("Dagny", "Stores"),
                ]
            ],
        )
        + "<input type=hidden name=lead>",
        [("click", "write-Chen"), ("click", "read-Bruno"), ("click", "lead-Dagny"), SEND],
        "$('write-Chen').checked = true",
        {"read": "Bruno", "write": "Chen", "lead": "Dagny"},
    ),
    "pickers": Form(
        entry("Departure", "day", "date")
        + entry("Airport", "port", more="list=ports")
        + "<datalist id=ports><option>Lisbon<option>Lyon</datalist>"
        + labelled(
            "Seat",
            "<select id=seat name=seat><optgroup label=Front><option value=1>Aisle<option value=2>Window"
            "<optgroup label=Rear><option value=3>Aisle<option value=4>Window<option value=5>Window</select>",
        ),
        [("calendar", "day", "2027-05-09"), ("choose", "port", 1), ("choose", "seat", 4), SEND],
        "$('day').value = '2020-01-01'; $('seat').value = 2",
        {"day": "2027-05-09", "port": "Lyon", "seat": "5"},
    ),
    "widgets": Form(
        "<div class=items>"
        + stepper("Adults")
        + stepper("Children")
        + "</div>"
        + "<div class=items style='display: flex'>"
        + card("Insurance")
        + card("Transfer")
        + "</div>"
        + labelled("Remarks", "<textarea id=remarks name=remarks class=field rows=5 cols=30></textarea>")
        + select("Floor", "floor", [f"Level{number}" for number in range(12)], "size=4"),
        [
            ("click", "more-Children"),
            ("click", "more-Children"),
            ("click", "Transfer"),
            ("click", "remarks"),
            ("type", "Quiet please"),
            ("scroll", "floor", 400),
            ("click", "floor-level10"),
            SEND,
        ],
        "$('count-Children').value = 3; $('tick-Transfer').checked = true; $('remarks').value = 'x'",
        {"Adults": "1", "Children": "3", "Transfer": "on", "remarks": "Quiet please", "floor": "Level10"},
    ),
    "keyboard": Form(
        entry("Given name", "given")
        + "<div class=items>"
        + entry("Family name", "family")
        + entry("Employer", "firm")
        + "</div>"
        + group("Terms", "terms", "checkbox", ["Agreed"]),
        [
            ("click", "given"),
            ("type", "Ines"),
            ("key", "Tab"),
            ("type", "Okoro"),
            ("key", "Tab"),
            ("key", "Tab"),
            ("type", " "),
            SEND,
        ],
        "$('terms-agreed').checked = true",
        {"given": "Ines", "family": "Okoro", "firm": "", "terms": "Agreed"},
    ),
}

SHIFT = """document.body.style.margin = '31px 0 0 47px';
    document.querySelector('h1').insertAdjacentHTML('afterend', '<div>We are closed on Monday.</div>')"""
REORDER = """for (const list of document.querySelectorAll('.items'))
    list.append(...[...list.childNodes].reverse())"""


class Person:
    """Glides the pointer to each element, and pauses on the recorder's clock between actions."""

    def __init__(self, screen, clock, seed=0):
        self.screen, self.clock, self.random = screen, clock, random.Random(seed)

    def perform(self, actions):
        for name, *arguments in actions:
            getattr(self, name)(*arguments)
            self.clock.now += 0.8

    def place(self, id, across=None, down=None):
        x, y, w, h = self.screen.evaluate(
            f"(r => [r.x, r.y, r.width, r.height])($('{id}').getBoundingClientRect())"
        )
        across, down = (share or self.random.uniform(0.3, 0.7) for share in (across, down))
        scale = self.screen.frame().scale
        return Point.of(((x + across * w) * scale, (y + down * h) * scale))

    def glide(self, end):
        start = self.screen.pointer or Point(0, 0)
        for share in (0.2, 0.7, 1):
            self.screen.steer(Move(Point.of([a + (b - a) * share for a, b in zip(start, end, strict=True)])))
            self.clock.now += 0.1

    def press(self, point, end=None):
        self.glide(point)
        self.screen.steer(Button(point, "left", True))
        if end:
            self.glide(end)
        self.screen.steer(Button(end or point, "left", False))

    def click(self, id, across=None):
        self.press(self.place(id, across))

    def drag(self, id, start, end):
        self.press(self.place(id, start, 0.5), self.place(id, end, 0.5))

    def spin(self, id):
        """Click the upper arrow of a number field."""
        inset = self.screen.evaluate(f"parseFloat(getComputedStyle($('{id}')).paddingRight)")
        corner = self.place(id, 1, 0.5)
        self.press(Point(corner.x - round(inset) - 9, corner.y - 4))

    def choose(self, id, value):
        self.click(id)
        self.answer(value)

    def calendar(self, id, value):
        inset = self.screen.evaluate(f"parseFloat(getComputedStyle($('{id}')).paddingRight)")
        end = self.place(id, 1, 0.5)
        self.press(Point(end.x - round(inset) - 11, end.y))
        self.answer(value)

    def answer(self, value):
        eventually(lambda: self.screen.prompt)
        with self.screen.steering():
            self.screen.answer(value)

    def scroll(self, id, dy):
        self.glide(point := self.place(id))
        self.screen.steer(Wheel(point, 0, dy))
        opnb.Controller(self.screen).run(wait(stable(seconds=0.3)))

    def key(self, key):
        self.screen.steer(Key(key, True))
        self.screen.steer(Key(key, False))

    def type(self, text):
        for character in text:
            self.key(character)


def impatient(macro, seconds):
    """The macro with shorter timeouts, for a replay that is bound to fail."""

    def shortened(data):
        if isinstance(data, list):
            return [shortened(item) for item in data]
        if not isinstance(data, dict):
            return data
        waits = "click", "drag", "move", "expect", "wait", "fill", "check", "choose"
        limit = {"timeout": seconds} if data.get("do") in waits else {}
        return {name: shortened(value) for name, value in data.items()} | limit

    return opnb.Macro.from_json(json.dumps(shortened(json.loads(macro.to_json()))))
