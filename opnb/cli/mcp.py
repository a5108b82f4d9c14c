from argparse import ArgumentParser, Namespace
from pathlib import Path

from opnb.agents.server import serve_stdio
from opnb.agents.tools import Toolbox
from opnb.cli.surface import add_surface_arguments, open_surface
from opnb.macro.model.macro import Macro
from opnb.macro.runtime.controller import Controller
from opnb.vision.map import Map


def add_arguments(parser: ArgumentParser) -> None:
    add_surface_arguments(parser)
    parser.add_argument("--map", help="the name or path of a map; a new name starts one")
    for option, metavar, purpose in (
        ("--macro", "FILE", "a saved macro to offer as a tool"),
        ("--site", "SITE", "confine the agent to this site"),
        ("--secret", "NAME", "a secret that the agent may type"),
        ("--allow-word", "WORD", "a risky word that needs no approval here"),
    ):
        parser.add_argument(
            option, action="append", default=[], metavar=metavar, help=f"{purpose}; repeatable"
        )
    parser.add_argument("--coordinates", choices=["pixels", "1000"], default="pixels", help="default: pixels")


def main(arguments: Namespace) -> int:
    loaded = [(Path(path), Macro.load(path)) for path in arguments.macro]
    macros = {macro.name or path.stem: macro for path, macro in loaded}
    map = Map(arguments.map)
    with open_surface(arguments) as screen:
        box = Toolbox(
            Controller(screen, map),
            macros,
            sites=arguments.site or None,
            secrets=arguments.secret,
            allow_words=arguments.allow_word,
            coordinates=arguments.coordinates,
        )
        # There is no cockpit, so nobody could hand control back.
        box.attended = False
        serve_stdio(box)
    return 0
