"""The tests that `--quick` runs: those that start no browser and take little time. Paths are below tests/."""

from pathlib import Path

_QUICK = """
    agents/drivers/test_choosing agents/drivers/test_runs agents/drivers/test_steering agents/voice/
    agents/tools/test_computer agents/tools/test_limits agents/tools/test_macros
    core/ docs/test_pages extending/test_own_finder guards/test_reach history/test_database
    macro/test_control macro/test_failures macro/test_formats macro/test_language macro/test_operator
    macro/test_scene
    macro/test_steps macro/test_keys_and_values macro/test_rows
    macro/test_text_conditions macro/test_trace macro/test_watchers
    plans/test_files released/ surfaces/test_gate surfaces/test_keys surfaces/test_replay test_layout
    surfaces/vnc/test_protocol
    tasks/test_files tasks/test_history tasks/test_schedule tasks/test_task
    vision/grid/test_grid vision/map/test_loading vision/map/test_map vision/map/test_saving
    vision/sprite/test_calibration vision/sprite/test_planted vision/sprite/test_sprite vision/test_
    vision/sprite/test_allowances macro/test_moving
    vision/text/test_captions vision/text/test_font vision/text/test_hud vision/text/test_matching
    vision/text/test_reading widgets/cockpit/test_capturing widgets/cockpit/test_chat
    widgets/cockpit/test_steering widgets/cockpit/test_trace widgets/studio/test_frames
    widgets/studio/test_lines widgets/test_feed widgets/test_link
"""


def is_quick(item):
    return item.path.relative_to(Path(__file__).parents[1]).as_posix().startswith(tuple(_QUICK.split()))
