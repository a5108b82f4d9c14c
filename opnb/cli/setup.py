import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from functools import partial

from opnb.core.errors import Error
from opnb.install.programs import install_browser, install_helpers, install_languages


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "It prints each command before running it, and uses sudo for system packages."
    parser.add_argument(
        "--language", help="also install Tesseract for a script that needs it, as in rus or kor+ara"
    )


def main(arguments: Namespace) -> int:
    failed = False
    steps: list[Callable[[], None]] = [install_browser, install_helpers]
    if arguments.language:
        steps.append(partial(install_languages, arguments.language))
    for install in steps:
        try:
            install()
        except Error as error:
            print(f"opnb: {error}", file=sys.stderr)
            failed = True
    return int(failed)
