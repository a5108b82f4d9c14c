"""Woodcutting in RuneScape Classic, for the openrsc map."""

import opnb
from opnb.macro import any_of, click, param, repeat, text, wait

GOT_WOOD = text("You get some wood", "messages", new=True)
SLIPPED = text("You slip and fail", "messages", new=True)
# An outcome also shows that the axe was swung. It is worded apart here, so the wait still finds its own line.
SWUNG = any_of(*(text(phrase, "messages", new=True) for phrase in ("You swing", "some wood", "You slip")))

chop = opnb.Macro(
    repeat(
        # The server drops a click now and then. `within` leaves time to walk to the tree.
        click(
            "tree",
            near="player",
            tooltip=text("Tree: Chop", "hover"),
            timeout=param("patience", 30),
            verify=SWUNG,
            within=param("walk", 8),
            retries=3,
        ),
        wait(GOT_WOOD | SLIPPED),
        times=param("swings", 10),
    ),
    name="chop",
)
