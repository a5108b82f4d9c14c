"""Advice on installing an optional part of opnb."""

from importlib.metadata import requires


def install_line(extra: str) -> str:
    """The line that installs an extra from a notebook cell.

    It names the extra's own packages, because opnb is not on PyPI and `opnb[extra]` would not be found.
    """
    requirements = (each.partition(";") for each in requires("opnb") or ())
    wanted = [package.strip() for package, _, marker in requirements if f"extra == '{extra}'" in marker]
    return "%pip install " + " ".join(f'"{package}"' for package in wanted)
