"""Native programs on a private display, inside bubblewrap."""

from opnb.surfaces.sandbox.programs import Program
from opnb.surfaces.sandbox.sandbox import Sandbox

__all__ = ["Program", "Sandbox"]
