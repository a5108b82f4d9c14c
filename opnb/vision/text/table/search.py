"""Finding a table in a frame, when no region says where it is."""

from opnb.core.frame import Frame
from opnb.core.geometry import Box
from opnb.vision.text.ocr.strips import find_strips
from opnb.vision.text.ocr.words import Word, box_of, in_rows


def largest_table(frame: Frame) -> Box | None:
    """Of the runs of evenly spaced rows whose captions line up, the one with the most cells."""
    boxes = [strip.box for strip in find_strips(frame.pixels, frame.scale, None)]
    # A ruled cell's outline can pass for a line of text, and would join its row to the next.
    boxes = [box for box in boxes if not any(box != each == box.clip(each) for each in boxes)]
    rows = [[box_of(line) for line in row] for row in in_rows((Word("", box, 1),) for box in boxes)]
    blocks: list[list[list[Box]]] = []
    for row in rows:
        for block in reversed(blocks[-3:]):
            aligned = [
                box for box in row if any(_lines_up(box, above) for each in block[-3:] for above in each)
            ]
            step = row[0].center.y - block[-1][0].center.y
            usual = block[-1][0].center.y - block[-2][0].center.y if len(block) > 1 else 3 * row[0].h
            if len(aligned) >= 2 and step <= 1.5 * usual:
                if len(block) == 1:
                    block[0] = [
                        above
                        for above in block[0]
                        if aligned[0].x <= above.right and above.x <= row[-1].right
                    ] or block[0]
                block.append(aligned if len(block) > 1 else row)
                break
        else:
            blocks.append([row])
    tables = ([box for row in block for box in row] for block in blocks if len(block) > 1)
    cells = max(tables, key=len, default=None)
    return (cells and box_of(Word("", box, 1) for box in cells).pad(3).clip(frame.box)) or None


def _lines_up(box: Box, above: Box) -> bool:
    return min(abs(box.x - above.x), abs(box.right - above.right), abs(box.center.x - above.center.x)) <= 3
