"""A remote screen, by the protocol of RFC 6143 and the extensions in the community's `rfbproto`."""

from opnb.surfaces.vnc.vnc import VNC

__all__ = ["VNC"]
