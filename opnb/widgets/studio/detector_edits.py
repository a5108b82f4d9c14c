"""The gestures that teach a detector."""

from collections.abc import Sequence

from opnb.core.geometry import Box, BoxLike, Point
from opnb.vision.detector import Detector
from opnb.widgets.capture import OPNB
from opnb.widgets.studio.gesture import EditContext


def add_detector(gesture: EditContext, boxes: Sequence[BoxLike]) -> None:
    gesture.name_new("detector")
    detector = OPNB.dot("Detector").dot("learn")([(gesture.frame, [Box.of(box) for box in boxes])])
    gesture.call("set", gesture.label, detector, frame=gesture.frame)


def box_frame(gesture: EditContext, boxes: Sequence[BoxLike]) -> None:
    gesture.assign(gesture.finder(Detector).dot("extend")([(gesture.seen(), [Box.of(box) for box in boxes])]))


def correct(gesture: EditContext, point: Sequence[float], right: bool, extent: BoxLike | None = None) -> None:
    given = {"box": Box.of(extent)} if extent else {}
    gesture.assign(gesture.finder(Detector).dot("corrected")(gesture.seen(), Point.of(point), right, **given))


def forget_frame(gesture: EditContext) -> None:
    gesture.assign(gesture.finder(Detector).dot("without")(gesture.seen()))


def detector_threshold(gesture: EditContext, value: float) -> None:
    gesture.assign(gesture.finder(Detector).dot("with_threshold")(value))
