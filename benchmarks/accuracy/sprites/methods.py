"""The ways of finding things that are compared, each at its default settings.

A method learns from `(frame, boxes)` examples, whose boxes hold every copy in that frame, and gives a
function from a frame to click points. Those that need one picture take the first box.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import cv2
import numpy as np

from opnb import Box, Detector, Finder, Frame, Point, Sprite

Examples = list[tuple[Frame, list[Box]]]
Search = Callable[[Frame], list[Point]]

_OPENCV_THRESHOLD = 0.9


def first(examples: Examples) -> tuple[Frame, Box]:
    return next((frame, boxes[0]) for frame, boxes in examples if boxes)


def centers(finder: Finder) -> Search:
    return lambda frame: [match.center for match in finder.find(frame)]


def allowing(examples: Examples, **allowances: Any) -> Search:
    return centers(Sprite.cut(*first(examples)).allowing(**allowances))


def opencv(examples: Examples) -> Search:
    """Normalised correlation in colour, with the threshold that PyAutoGUI's manual uses."""

    def search(frame: Frame) -> list[Point]:
        image = _template(examples, frame)
        height, width = image.shape[:2]
        scores = cv2.matchTemplate(_bgr(frame), image, cv2.TM_CCOEFF_NORMED)
        ys, xs = np.nonzero((scores >= _OPENCV_THRESHOLD) & (scores == cv2.dilate(scores, np.ones((3, 3)))))
        boxes = [(int(x), int(y), width, height) for x, y in zip(xs, ys, strict=True)]
        return [Box(*boxes[n]).center for n in cv2.dnn.NMSBoxes(boxes, scores[ys, xs].tolist(), 0, 0.3)]

    return search


def maa(kind: str, examples: Examples) -> Search:
    from maa import pipeline

    def search(frame: Frame) -> list[Point]:
        tasker, image = _maa_tasker(), _template(examples, frame)
        options = getattr(pipeline, f"J{kind}")(["sought"])
        # So few features cannot match, and a single one aborts the process.
        if kind == "FeatureMatch" and len(cv2.SIFT.create().detect(image)) < options.count:
            return []
        tasker.resource.override_image("sought", image)
        task = tasker.post_recognition(pipeline.JRecognitionType(kind), options, _bgr(frame)).wait().get()
        return [Box(*result.box).center for result in task.nodes[0].recognition.filtered_results]

    return search


@cache
def _maa_tasker() -> Any:
    from maa.define import LoggingLevelEnum
    from maa.library import Library
    from maa.resource import Resource
    from maa.tasker import Tasker

    Tasker.set_stdout_level(LoggingLevelEnum.Off)
    tasker = Tasker()
    # `bind` insists on a device to control, which recognition has no use for.
    tasker._resource_holder = resource = Resource()
    Library.framework().MaaTaskerBindResource(tasker._handle, resource._handle)
    return tasker


def _template(examples: Examples, searched: Frame) -> Any:
    """Peers are lent the ratio of the frames' scales, which opnb knows."""
    frame, box = first(examples)
    ratio = searched.scale / frame.scale
    return cv2.resize(_bgr(frame.crop(box)), None, fx=ratio, fy=ratio, interpolation=cv2.INTER_LINEAR)


def _bgr(frame: Frame) -> Any:
    return np.ascontiguousarray(frame.pixels[..., ::-1])


METHODS: dict[str, Callable[[Examples], Search]] = {
    "cut": lambda examples: centers(Sprite.cut(*first(examples))),
    "rectangle": lambda examples: centers(Sprite.cut(*first(examples), background="keep")),
    "recolor": partial(allowing, recolor=True),
    "turned": partial(allowing, rotation=True, scale=(0.5, 2)),
    "covered": partial(allowing, cover=0.25),
    "detector": lambda examples: centers(Detector.learn(examples)),
    "opencv": opencv,
    "maa-template": partial(maa, "TemplateMatch"),
    "maa-feature": partial(maa, "FeatureMatch"),
}
