"""Woodcutting in RuneScape Classic, for the openrsc map. Checked on recorded frames only."""

import opnb
from opnb.macro import click, param, repeat, text, wait

GOT_WOOD = text("You get some wood", "messages", new=True)
SLIPPED = text("You slip and fail", "messages", new=True)

chop = opnb.Macro(
    repeat(
        click("tree", near="player", tooltip=text("Tree: Chop", "hover"), timeout=param("patience", 30)),
        wait(GOT_WOOD | SLIPPED),
        times=param("swings", 10),
    ),
    name="chop",
)
