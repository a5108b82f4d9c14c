"""The options that say which screen a command opens."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

from opnb.surfaces.kinds import Description
from opnb.surfaces.surface import Surface

SURFACE_HELP = """any kind of surface: its name, or JSON such as '{"kind": "mine", "level": 2}'"""


def add_surface_arguments(parser: ArgumentParser, *, required: bool = True) -> None:
    where = parser.add_mutually_exclusive_group(required=required)
    where.add_argument("--url", help="the page to open; 'grove' is the bundled game")
    where.add_argument("--sandbox", metavar="COMMAND", help="a native program to run in the sandbox")
    where.add_argument("--vnc", metavar="ADDRESS", help="a VNC server here, or at the end of an SSH tunnel")
    where.add_argument("--surface", metavar="KIND", help=SURFACE_HELP)
    parser.add_argument(
        "--size", type=parse_size, default=(1280, 720), metavar="WxH", help="default: 1280x720"
    )
    parser.add_argument("--scale", type=float, default=1, metavar="N", help="the browser's device scale")
    parser.add_argument(
        "--profile", type=Path, metavar="DIR", help="a browser profile folder, which keeps logins"
    )
    parser.add_argument("--vnc-secret", metavar="NAME", help="the Secret that holds the VNC password")
    parser.add_argument("--headed", action="store_true", help="show the browser's window")


def open_surface(arguments: Namespace) -> Surface:
    if arguments.surface:
        return Description.of(arguments.surface).open()
    if arguments.vnc:
        return Description(kind="vnc", address=arguments.vnc, password=arguments.vnc_secret).open()
    if arguments.sandbox:
        return Description(kind="sandbox", command=arguments.sandbox, size=arguments.size).open()
    settings = {name: getattr(arguments, name) for name in ("url", "size", "scale", "profile")}
    return Description(kind="browser", headless=not arguments.headed, **settings).open()


def parse_size(text: str) -> tuple[int, int]:
    width, _, height = text.lower().partition("x")
    if not (width.isdecimal() and height.isdecimal()):
        raise ArgumentTypeError(f"write a size as 1280x720, not {text!r}")
    return int(width), int(height)
