"""The options that say which screen a command opens."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

from opnb.demo.server import resolve_grove
from opnb.surfaces.browser import Browser
from opnb.surfaces.sandbox import Sandbox
from opnb.surfaces.surface import Surface


def add_surface_arguments(parser: ArgumentParser, *, required: bool = True) -> None:
    where = parser.add_mutually_exclusive_group(required=required)
    where.add_argument("--url", help="the page to open; 'grove' is the bundled game")
    where.add_argument("--sandbox", metavar="COMMAND", help="a native program to run in the sandbox")
    parser.add_argument(
        "--size", type=parse_size, default=(1280, 720), metavar="WxH", help="default: 1280x720"
    )
    parser.add_argument("--scale", type=float, default=1, metavar="N", help="the browser's device scale")
    parser.add_argument(
        "--profile", type=Path, metavar="DIR", help="a browser profile folder, which keeps logins"
    )
    parser.add_argument("--headed", action="store_true", help="show the browser's window")


def open_surface(arguments: Namespace) -> Surface:
    if arguments.sandbox:
        return Sandbox(arguments.sandbox, size=arguments.size)
    return Browser(
        arguments.url and resolve_grove(arguments.url),
        size=arguments.size,
        scale=arguments.scale,
        headless=not arguments.headed,
        profile=arguments.profile,
    )


def parse_size(text: str) -> tuple[int, int]:
    width, _, height = text.lower().partition("x")
    if not (width.isdecimal() and height.isdecimal()):
        raise ArgumentTypeError(f"write a size as 1280x720, not {text!r}")
    return int(width), int(height)
