"""Slow cases that run only with --full. A quicker case of the same part runs every time."""

from fnmatch import fnmatchcase

_LONG = """
    agents/drivers/test_clis.py::*[codex] agents/drivers/test_clis.py::*[gemini]
    agents/tools/test_jobs.py::test_grove_* agents/tools/test_mcp.py::test_grove_over_stdio_*
    faults/test_lab.py::test_the_feed_comes_back_* faults/test_surfaces.py::test_a_page_that_hangs[cdp]
    install/test_clean_install.py::*[git] macro/forms/test_toolkits.py::*[qt]
    macro/recorder/test_forms.py::*[choices] macro/recorder/test_forms.py::*[keyboard]
    macro/recorder/test_forms.py::*[pickers] macro/recorder/test_forms.py::*[sliders]
    macro/recorder/test_forms.py::*[table] macro/recorder/test_grove.py::test_a_routine_recorded_*
    macro/test_grove_runs.py::test_the_first_macro_*[2]
    targets/test_chess.py::*[white-320] targets/test_chess.py::*[white-640]
    targets/test_chess.py::test_a_whole_game* targets/test_freecell.py::test_a_game_is_won
    test_notebooks.py::*[04-* test_notebooks.py::*[06-* test_notebooks.py::*[07-* test_notebooks.py::*[08-*
    test_notebooks.py::*[09-* test_notebooks.py::*[1*
    widgets/cockpit/test_lab_busy_cell.py::*[6] widgets/cockpit/test_lab_surfaces.py::test_switch_*
    widgets/cockpit/test_lab_voice.py::* widgets/test_lab_stop.py::*[Notebook7]
"""


def is_long(item):
    # Brackets stand for themselves here.
    patterns = (pattern.replace("[", "[[]") for pattern in _LONG.split())
    return any(fnmatchcase(item.nodeid.removeprefix("tests/"), pattern) for pattern in patterns)
