"""The tests that run on Windows and macOS. The rest need X11, POSIX, or Debian's programs and fonts.

Paths are below tests/. `tests/windows/test_wine.py --full` runs the quick ones under Wine.
"""

from pathlib import Path

_FILES = """
    agents/tools/test_computer agents/tools/test_limits agents/tools/test_macros
    core/test_files core/test_frame core/test_geometry core/test_half core/test_images core/test_mistakes
    core/test_run core/test_secrets extending/test_own_finder guards/test_reach history/test_database
    install/test_quickstart macro/test_control macro/test_failures macro/test_formats.py
    macro/test_keys_and_values macro/test_language macro/test_operator macro/test_steps
    macro/test_text_conditions macro/test_trace macro/test_watchers plans/test_files released/
    surfaces/test_gate surfaces/test_keys tasks/test_files tasks/test_history tasks/test_schedule
    tasks/test_task vision/map/test_loading vision/map/test_map vision/map/test_saving
    vision/text/test_matching widgets/cockpit/test_capturing widgets/cockpit/test_steering
    widgets/cockpit/test_trace widgets/studio/test_frames widgets/studio/test_lines widgets/test_feed
    widgets/test_link windows/test_processes
"""
# Tests in those files that assume POSIX's links, modes, names or addresses, or need a browser or an extra.
_LEFT_OUT = """
    test_a_link_out_of_the_folder_is_refused test_a_task_file_has_its_tasks test_a_tilde_is_the_home_folder
    test_a_write_keeps_the_mode test_an_approval_is_in_the_history test_another_map_or_file_in_the_folder
    test_every_spelling_of_an_address test_only_its_user_can_read_it test_the_database_has_its_tasks
    test_the_map_file_may_be_spelled test_the_page_stands_alone test_whatever_makes_the_data_folder
"""


def holds_portable_tests(path):
    name = path.relative_to(Path(__file__).parents[1]).as_posix()
    return any(name.startswith(each) or each.startswith(f"{name}/") for each in _FILES.split())


def is_portable(item):
    return not item.name.startswith(tuple(_LEFT_OUT.split()))
