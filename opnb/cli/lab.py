import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from opnb.install.tutorials import QUICKSTART, lay_out


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--dir", type=Path, default=Path(), help="the folder to work in (default: this one)")
    parser.add_argument("jupyter", nargs="*", metavar="OPTION", help="after --, options for JupyterLab")


def main(arguments: Namespace) -> int:
    from jupyterlab.labapp import LabApp

    folder = arguments.dir.expanduser().resolve()
    for path in lay_out(folder):
        print(f"Added {path.relative_to(folder)}")
    as_root = ["--allow-root"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    # As the default page, it is also where the printed link leads when no browser can be opened.
    first_page = f"--LabApp.default_url=/lab/tree/{QUICKSTART.as_posix()}"
    LabApp.launch_instance([f"--ServerApp.root_dir={folder}", first_page, *as_root, *arguments.jupyter])
    return 0
