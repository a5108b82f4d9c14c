"""Solves MiniWoB++ tasks from their pixels. Each has a script of its own: nothing here is learned."""

import operator
import re

from rapidfuzz.fuzz import ratio

import opnb
from opnb import Box, Color, Text
from opnb.macro import stable, visible

# The pages' text is 10 px high. Drawn three times as large, even random letters can be read.
SCALE = 3
WINDOW = (340, 240)
INSTRUCTION, AREA = Box(0, 0, 160, 50).scale(SCALE), Box(0, 50, 160, 160).scale(SCALE)
FAR = 10_000
SOLVERS = {}


def controller():
    """A browser, and a map of what the tasks have in common."""
    page = opnb.Map()
    page["words"] = Text(region=AREA)
    page["links"] = Text(region=AREA, colors="blue")
    page["button"] = Color("#efefef", min_area=20, region=AREA)
    page["white"] = Color("white", min_area=200, region=AREA)
    page["black"] = Color("black", min_area=20, region=AREA)
    page["red"] = Color("red", min_area=20, region=AREA)
    page["blue"] = Color("blue", min_area=20, region=AREA)
    page["cover"] = Color("#111111", min_area=10_000, region=AREA)
    return opnb.Controller(opnb.Browser(size=WINDOW, scale=SCALE), page)


def solve(bot, task):
    """Read the instruction, and run the task's script with the parts of it that vary."""
    pattern, script = SOLVERS[task]
    said = read(bot, INSTRUCTION)
    if not (found := re.search(pattern, said)):
        raise ValueError(f"{said!r} is not an instruction of {task}")
    script(bot, *found.groups())


def solves(task, pattern=""):
    def register(script):
        SOLVERS[task] = pattern, script
        return script

    return register


# Looking


def read(bot, region):
    return " ".join(Text().read(bot.surface.frame(), region).split())


def lines(bot, region=None):
    return bot.map.text("words").lines(bot.surface.frame(), region)


def fields(bot):
    """From the top: the white patches that do not reach the edge of the page."""
    boxes = (match.box for match in bot.find("white"))
    return sorted((box for box in boxes if AREA.pad(-1).clip(box) == box), key=lambda box: box.y)


def likeness(one, other):
    """Letter case only breaks ties."""
    return ratio(one.lower(), other.lower()), ratio(one, other)


def closest(matches, phrase):
    """One of the choices is known to be right, so the likeliest will do."""
    return max(matches, key=lambda match: likeness(match.text, phrase))


def submit(bot):
    bot.click("button")


def fill_in(bot, *texts):
    """Type into the last fields of the page, and submit."""
    for field, text in zip(fields(bot)[-len(texts) :], texts, strict=True):
        bot.click(field.center)
        bot.type_text(text)
    submit(bot)


# Reading, then clicking


@solves("click-button", r'"(.+)"')
def click_button(bot, caption):
    bot.click(max(bot.find("button"), key=lambda button: likeness(read(bot, button.box), caption)).center)


@solves("click-button-sequence")
def click_button_sequence(bot):
    """TWO may hide the caption of ONE, so ONE is known as the other button."""
    buttons = bot.find("button")[:2]
    one, two = sorted(buttons, key=lambda button: likeness(read(bot, button.box), "TWO"))
    bot.click(one.center)
    bot.click(two.center)


@solves("click-link", r'"(.+)"')
def click_link(bot, word):
    bot.click(closest(bot.find("links"), word).center)


@solves("click-tab", r"(#\d)")
def click_tab(bot, number):
    bot.click(closest(bot.find("words"), number).center)


@solves("click-option", r"Select (.+) and")
@solves("click-checkboxes", r"Select (.+) and")
def click_labels(bot, names):
    labels = [line for line in lines(bot) if line.text != "Submit"]
    for name in [] if names == "nothing" else names.split(","):
        bot.click(closest(labels, name.strip()).center)
    submit(bot)


@solves("click-collapsible")
def click_collapsible(bot):
    bot.click(closest(bot.find("words"), "Section").center)
    bot.wait(stable(AREA, seconds=0.1))
    bot.click("button", verify=visible("cover"), within=1, retries=5)


@solves("focus-text-2", r"(\d)")
def focus_text(bot, number):
    bot.click(fields(bot)[int(number) - 1].center)


@solves("ascending-numbers")
def ascending_numbers(bot):
    """The first click hides the numbers, so all are read before it."""
    for number in sorted(bot.find("words"), key=lambda number: number.text):
        bot.click(number.center)


# Colours and shapes


@solves("click-shades", r"(red|green|blue)")
def click_shades(bot, name):
    hue = {"red": 0, "green": 120, "blue": 240}[name]
    shades = Color.hsv(((hue - 20) % 360, 0.04, 0.2), (hue + 20, 1, 1), min_area=50, region=AREA)
    for shade in shades.find(bot.surface.frame()):
        bot.click(shade.center)
    submit(bot)


@solves("grid-coordinate", r"\((-?\d), ?(-?\d)\)")
def grid_coordinate(bot, x, y):
    dots = sorted(bot.find("blue"), key=lambda dot: dot.box.center)
    bot.click(dots[5 * (2 + int(x)) + 2 - int(y)].center)


@solves("circle-center")
def circle_center(bot):
    bot.click(fields(bot)[0].center)
    submit(bot)


@solves("find-midpoint")
def find_midpoint(bot):
    one, other = bot.find("black")[:2]
    bot.click(one.box.union(other.box).center)
    submit(bot)


# Reading, then typing


@solves("enter-text", r'"(.+)"')
@solves("login-user", r'"(.+)".*"(.+)"')
def enter_text(bot, *texts):
    fill_in(bot, *texts)


@solves("enter-password", r'"(.+)"')
def enter_password(bot, password):
    fill_in(bot, password, password)


@solves("simple-arithmetic")
def simple_arithmetic(bot):
    one, sign, other = re.search(r"(\d) ?([-+x]) ?(\d)", read(bot, AREA).lower()).groups()
    work = {"+": operator.add, "-": operator.sub, "x": operator.mul}[sign]
    fill_in(bot, str(work(int(one), int(other))))


@solves("read-table", r"value of (.+) into")
def read_table(bot, heading):
    rows = Text().read(bot.surface.frame(), AREA).splitlines()
    row = max(rows, key=lambda row: likeness(row[: len(heading)], heading))
    fill_in(bot, row[len(heading) :].strip())


# Dragging


@solves("drag-box")
def drag_box(bot):
    """The small box may cover a corner of the large one, but never the whole of a side."""
    bot.drag(bot.find("red")[0].box.center, bot.find("blue")[0].box.center, duration=0.1)
    submit(bot)


@solves("drag-items", r"\w+ (.+?) (?:to the )?(top|bottom|up|down|\w+(?= position))\b")
def drag_items(bot, name, where):
    items = lines(bot)
    item = closest(items, name)
    now = items.index(item)
    places = {"1st": 0, "2nd": 1, "3rd": 2, "4th": 3, "5th": 4, "top": 0, "bottom": 4}
    places |= {"up": now - 1, "down": now + 1}
    goal = places[max(places, key=lambda place: likeness(place, where))]
    # An item makes way only once the dragged one is past its middle.
    past = 4 * SCALE if goal > now else -4 * SCALE
    bot.drag(item.center, (item.center.x, items[goal].center.y + past))


# Scrolling


@solves("scroll-text-2", r"(top|bottom)")
def scroll_to_an_end(bot, end):
    bot.scroll(AREA.center, dy=FAR if end == "bottom" else -FAR)
    submit(bot)


@solves("scroll-text")
def enter_the_last_word(bot):
    box = fields(bot)[0]
    bot.scroll(box.center, dy=FAR)
    fill_in(bot, re.findall(r"[A-Za-z]+", read(bot, box))[-1])


@solves("click-scroll-list", r"Select (.+) from")
def click_scroll_list(bot, names):
    """Each row is looked for among the names, since a name may itself hold a comma."""
    box, chosen = fields(bot)[0], set()
    for _ in range(3):
        for row in lines(bot, box):
            cut_off = row.box.right > box.right - 3 * SCALE
            sought = f", {row.text[:-1]}" if cut_off else f", {row.text},"
            if sought in f", {names}," and row.text not in chosen:
                chosen.add(row.text)
                bot.click(row.center, keys="ctrl")
        bot.scroll(box.center, dy=0.7 * box.h)
    submit(bot)
