"""A finder that is taught by boxing objects in a few frames."""

from opnb.vision.detector.detector import Detector

__all__ = ["Detector"]
