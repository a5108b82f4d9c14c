import sys
from argparse import ArgumentParser, Namespace

from opnb.core.errors import NotInstalled
from opnb.install.programs import install_browser, install_helpers


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "It prints each command before running it, and uses sudo for system packages."


def main(arguments: Namespace) -> int:
    failed = False
    for install in (install_browser, install_helpers):
        try:
            install()
        except NotInstalled as error:
            print(f"opnb: {error}", file=sys.stderr)
            failed = True
    return int(failed)
