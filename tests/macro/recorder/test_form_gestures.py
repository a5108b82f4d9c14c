"""The recorder writes form steps where they can stand for the gestures."""

import opnb
from opnb.macro import check, choose, fill, menu
from opnb.surfaces.inputs import Key
from tests.macro.recorder.forms import Person

PAGE = """<!doctype html><body style="font: 15px sans-serif"><style>.menu div { padding: 6px 24px }
    .menu { position: absolute; border: 1px solid; background: white; width: 110px }</style>
    <span id=file onclick="list.hidden = false">File</span> <span style="margin: 20px">Edit</span>
    <div class=menu id=list hidden><div>New</div><div id=export onclick="sub.hidden = false">Export</div>
    <div class=menu id=sub hidden style="left: 110px; top: 29px; padding: 0"
    onclick="list.hidden = hidden = true"><div>Text</div><div id=image>Image</div></div></div>
    <p>Town <input id=town><p>Street <input id=street value=Old>
    <p><label><input type=checkbox id=wrap checked> Gift wrap</label>
    <p>Size <select id=size><option>Small<option>Large</select>
    <script>const $ = id => document.getElementById(id)</script>"""


def test_fields_toggles_lists_and_menus_are_written_by_their_captions(clock, tmp_path):
    (page := tmp_path / "page.html").write_text(PAGE)
    with opnb.Browser(page, size=(500, 300)) as screen:
        bot, person = opnb.Controller(screen, opnb.Map()), Person(screen, clock)
        recorder = opnb.Recorder(bot).start()
        person.perform([("click", "town"), ("type", "Leeds"), ("click", "street")])
        screen.steer(Key("Control", True))
        person.key("a")
        screen.steer(Key("Control", False))
        person.perform([("type", "Hill Road"), ("click", "wrap"), ("choose", "size", 1)])
        person.perform([("click", "file"), ("click", "export"), ("click", "image")])
        assert recorder.stop().steps == (
            fill("Town", "Leeds"),
            fill("Street", "Hill Road"),
            check("Gift wrap", on=False),
            choose("Size", "Large"),
            menu("File", "Export", "Image"),
        )
        assert not len(bot.map)
