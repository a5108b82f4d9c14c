"""Numbers, captions and tables that Chromium draws in each of Debian's typefaces below."""

import base64
import html
import io
import random
import subprocess
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import Browser

from benchmarks.accuracy.corpus import CACHE, Page, is_captured, zoomed

# Each package, less its "fonts-", with the files that are used. No family is on both sides.
TUNED = {
    "dejavu-core": "DejaVuSans.ttf DejaVuSansMono.ttf DejaVuSerif.ttf DejaVuSans-Bold.ttf",
    "liberation": "LiberationSans-Regular.ttf LiberationSerif-Regular.ttf LiberationMono-Regular.ttf",
    "urw-base35": "NimbusSans-Regular.otf NimbusRoman-Regular.otf NimbusSansNarrow-Regular.otf "
    "P052-Roman.otf",
    "adf-gillius": "GilliusADF-Regular.otf",
    "cabin": "Cabin-Bold.otf",
    "cantarell": "Cantarell-Regular.otf",
    "comfortaa": "Comfortaa-Regular.ttf",
    "comic-neue": "ComicNeue-Bold.otf",
    "crosextra-caladea": "Caladea-Regular.ttf",
    "dosis": "Dosis-Bold.otf",
    "firacode": "FiraCode-Regular.ttf",
    "go": "Go-Regular.ttf",
    "inconsolata": "Inconsolata.otf",
    "inter": "Inter-Regular.otf",
    "jura": "Jura-Bold.otf",
    "lato": "Lato-Regular.ttf",
    "linuxlibertine": "LinLibertine_R.otf",
    "mononoki": "mononoki-Regular.ttf",
    "oxygen": "Oxygen-Sans.ttf",
    "sil-andika": "Andika-Regular.ttf",
    "tuffy": "Tuffy.ttf",
    "vollkorn": "Vollkorn-Regular.ttf",
}
HELD_OUT = {
    "b612": "B612-Regular.otf",
    "clear-sans": "ClearSans-Regular.ttf",
    "crosextra-carlito": "Carlito-Regular.ttf",
    "hack": "Hack-Regular.ttf",
    "jetbrains-mono": "JetBrainsMono-Regular.ttf",
    "karla": "Karla-Regular.otf",
    "league-spartan": "LeagueSpartan-Bold.otf",
    "manrope": "Manrope-Regular.ttf",
    "open-sans": "OpenSans-Regular.ttf",
    "paratype": "PTF55F.ttf",
    "play": "Play-Bold.ttf",
    "quicksand": "Quicksand-Bold.ttf",
    "roboto-unhinted": "Roboto-Regular.ttf RobotoCondensed-Regular.ttf",
    "sil-charis": "CharisSIL-Regular.ttf",
}

_SIZES = [11, 12, 13, 14, 16, 18, 22, 28]
_OUTLINE = ",".join(f"{x}px {y}px 0 #000" for x in (-1, 0, 1) for y in (-1, 0, 1))
_STYLES = [
    "color:#111;background:#fff",
    "color:#e8eaed;background:#202124",
    "color:#fff;background:#1a66d0",
    "color:#555;background:#eee",
    f"color:#fd4;background:#7a5;text-shadow:{_OUTLINE}",
    "color:#fff;background:var(--texture);text-shadow:1px 1px 0 #000",
]
# Many are one letter or one word from another.
_CAPTIONS = (  # noqa: SIM905
    "Save|Save as|Sale|Open|Open recent|Close|Clone|Cancel|OK|Yes|No|Apply|Reply|Delete|Delete all|Undo|Redo|"
    "Level 1|Level 11|Level 7|Buy 10|Buy 100|Sign in|Sign up|Log out|Next|Text|New|New folder|Play|Pay|Fill|"
    "File|Collect reward|Daily deals|Inventory|Größe ändern|Préférences|Añadir|Quit|Quiz|Import|Export|Help"
).split("|")
_NAMES = (  # noqa: SIM905
    "Ada Quill|Jörg Weiß|Inés Peña|Li Wu|Oliver Ill|Mae O'Hara|Zoë Brandt|Bolt|Hex nut|Washer|Iron ore|Coal"
).split("|")
_BOXES = """selector => [...document.querySelectorAll(selector)].map(each => {
  const { x, y, width, height } = each.getBoundingClientRect();
  return [x, y, width, height];
})"""


def names(packages: dict[str, str]) -> list[str]:
    return [Path(file).stem for files in packages.values() for file in files.split()]


def capture(browser: Browser) -> None:
    for package, files in (TUNED | HELD_OUT).items():
        for file in files.split():
            if not is_captured(Path(file).stem, 3):
                _capture(browser, next(_unpacked(f"fonts-{package}").rglob(file)))


def _unpacked(package: str) -> Path:
    """Installing a font would change how every other program on this machine looks."""
    folder = CACHE / "fonts" / package
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        subprocess.run(["apt-get", "download", "-qq", package], cwd=folder.parent, check=True)
        subprocess.run(["dpkg", "-x", next(folder.parent.glob(f"{package}_*.deb")), folder], check=True)
    return folder


def _capture(browser: Browser, file: Path) -> None:
    chance = random.Random(file.stem)
    zoom = chance.choice([1, 1, 1.1, 1.25, 1.5])
    tab = browser.new_page(viewport={"width": 840, "height": 100}, device_scale_factor=zoom)
    head = (
        f"<!doctype html><style>@font-face{{font-family:f;src:url({_data_url(file.read_bytes())})}}"
        f"body{{margin:0;font-family:f;--texture:url({_data_url(_texture(chance))})}}"
        "div{float:left;height:44px;line-height:44px;white-space:pre;text-align:center}"
        "table{border-collapse:collapse;margin:12px;white-space:pre}</style>"
    )

    def draw(body: str, selector: str) -> tuple[bytes, list[list[float]]]:
        tab.set_content(f"{head}{body}<br clear=all>")
        tab.evaluate("document.fonts.load('9px f').then(() => null)")
        return tab.screenshot(full_page=True), [zoomed(box, zoom) for box in tab.evaluate(_BOXES, selector)]

    def tiles(texts: list[str], width: int) -> str:
        return "".join(
            f'<div style="width:{width}px;font-size:{chance.choice(_SIZES)}px;{chance.choice(_STYLES)}">'
            f"<span>{text}</span></div>"
            for text in texts
        )

    numbers = [_number(chance) for _ in range(80)]
    png, boxes = draw(tiles([text for text, _ in numbers], 210), "div")
    inner = [[x + 2, y + 2, w - 4, h - 4] for x, y, w, h in boxes]
    Page(file.stem, "numbers", numbers=[(b, *n) for b, n in zip(inner, numbers, strict=True)]).save(png)

    captions = chance.sample(_CAPTIONS, 24)
    png, boxes = draw(tiles(captions, 280), "span")
    Page(file.stem, "captions", captions=list(zip(boxes, captions, strict=True))).save(png)

    tables = [_cells(chance), _cells(chance)]
    png, boxes = draw("".join(_table(chance, cells, ruled=n == 0) for n, cells in enumerate(tables)), "table")
    outer = [[x - 3, y - 3, w + 6, h + 6] for x, y, w, h in boxes]
    Page(file.stem, "tables", tables=list(zip(outer, tables, strict=True))).save(png)
    tab.close()


def _number(chance: random.Random) -> tuple[str, float]:
    digits = chance.choice(["0123456789"] * 4 + ["1117", "0089"])
    whole = int("".join(chance.choices(digits, k=chance.choice([1, 2, 2, 3, 3, 4, 5, 6]))))
    sign = -1 if whole and chance.random() < 0.25 else 1
    places = chance.choice([0, 0, 0, 1, 2])
    value = sign * round(whole + chance.randrange(10**places) / 10**places, places)
    text = f"{value:{chance.choice(['', ','])}.{places}f}"
    form = chance.choice(["{}"] * 6 + ["Gold: {}", "{}%", "{} pts", "{}/250"] + ["${}", "+{}"] * (sign > 0))
    return form.format(text), value


def _cells(chance: random.Random) -> list[list[str]]:
    columns = {
        "Name": lambda: chance.choice(_NAMES),
        "Code": lambda: f"{''.join(chance.choices('ABDEHKMNRTXZ', k=2))}-{chance.randrange(10000)}",
        "Qty": lambda: chance.choice(["", "1", "11", "0", *map(str, chance.sample(range(100), 4))]),
        "Price": lambda: f"{chance.uniform(-300, 2000):,.2f}",
        "Paid": lambda: chance.choice(["Y", "N", "yes", "no", ""]),
        "Due date": lambda: f"2024-{chance.randint(1, 12):02}-{chance.randint(1, 28):02}",
    }
    chosen = ["Name", *chance.sample(list(columns)[1:], 4)]
    return [chosen, *([columns[name]() for name in chosen] for _ in range(5))]


def _table(chance: random.Random, cells: list[list[str]], ruled: bool) -> str:
    ink, paper, stripe, rule = chance.choice(
        [
            ("#111", "#fff", "#f0f0f0", "#ccc"),
            ("#000", "#fff", "#dde8f8", "#000"),
            ("#ddd", "#222", "#333", "#666"),
        ]
    )
    if ruled:
        cell = f"border:1px solid {rule};padding:{chance.choice(['1px 2px', '2px 4px', '5px 10px'])}"
    else:
        cell = f"padding:3px {chance.choice([8, 14])}px;border-bottom:{chance.choice([0, 1])}px solid {rule}"
    striped = chance.random() < 0.5
    sides = ["right" if name in ("Qty", "Price") else "left" for name in cells[0]]
    rows = "".join(
        f'<tr style="background:{stripe if striped and number % 2 == 0 else paper}">'
        + "".join(
            f'<td style="{cell};text-align:{side}">{html.escape(text)}'
            for text, side in zip(row, sides, strict=True)
        )
        for number, row in enumerate(cells)
    )
    table = f'<table style="color:{ink};font-size:{chance.choice(_SIZES[1:6])}px">{rows}</table>'
    return f'<section style="display:flow-root;background:{paper}">{table}</section>'


def _texture(chance: random.Random) -> bytes:
    blotches = np.random.default_rng(chance.randrange(1000)).integers(20, 150, (12, 48, 3), np.uint8)
    Image.fromarray(blotches).resize((288, 72), Image.Resampling.BICUBIC).save(png := io.BytesIO(), "PNG")
    return png.getvalue()


def _data_url(content: bytes) -> str:
    return f"data:application/octet-stream;base64,{base64.b64encode(content).decode()}"
