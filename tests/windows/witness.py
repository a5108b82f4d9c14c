"""A Win32 program that writes down its input, as tests/support/witness.tcl does, and its raw input too.

Arguments: the log file, then the window's title.
"""

import ctypes
import struct
import sys
from ctypes import wintypes

import win32api
import win32con as c
import win32gui

WM_INPUT, WM_MOUSEHWHEEL = 0xFF, 0x20E
BUTTONS = {0x201: "left", 0x204: "right", 0x207: "middle"}
KEYS = {
    0x08: "Backspace", 0x0D: "Enter", 0x10: "Shift", 0x11: "Control", 0x12: "Alt", 0x20: "Space",
    0x22: "PageDown", 0x25: "ArrowLeft", 0x71: "F2",
}  # fmt: skip
VK_PACKET = 0xE7
user32 = ctypes.windll.user32
log = open(sys.argv[1], "a", encoding="utf-8", buffering=1)  # noqa: PTH123, SIM115
presses, units = 0, b""


def note(*words):
    print(*words, file=log)


def is_down(key):
    return win32api.GetKeyState(key) < 0


def modifiers():
    return "-" + "".join(KEYS[key] for key in (c.VK_CONTROL, c.VK_SHIFT, c.VK_MENU) if is_down(key))


def flash(window):
    global presses
    presses += 1
    win32gui.InvalidateRect(window, None, False)
    win32gui.UpdateWindow(window)


def paint(window):
    context, painting = win32gui.BeginPaint(window)
    for box, color in [
        ((20, 0, 400, 20), 0x604020),
        ((0, 20, 400, 300), 0x604020),
        ((0, 0, 20, 20), presses % 256),
        ((123, 77, 124, 78), 0xFF00FF),
    ]:
        win32gui.FillRect(context, box, win32gui.CreateSolidBrush(color))
    win32gui.EndPaint(window, painting)


def note_raw(handle):
    data, size = ctypes.create_string_buffer(64), wintypes.UINT(64)
    user32.GetRawInputData(wintypes.HANDLE(handle), 0x10000003, data, ctypes.byref(size), 24)
    if data.raw[0] == 0:
        absolute, dx, dy = struct.unpack_from("<H10x2i", data, 24)
        if (dx or dy) and not absolute & 1:
            note("rawmove", dx, dy)
    else:
        scan_code, flags = struct.unpack_from("<2H", data, 24)
        note("rawkey", f"{'e0' if flags & 2 else ''}{scan_code:02x}", "up" if flags & 1 else "down")


def on_message(window, message, word, long):
    global units
    point, time = struct.unpack("<2h", struct.pack("<I", long & 0xFFFFFFFF)), user32.GetMessageTime()
    if message in BUTTONS:
        flash(window)
        note("down", BUTTONS[message], *point, modifiers(), time)
    elif message - 1 in BUTTONS:
        note("up", BUTTONS[message - 1], *point, modifiers(), time)
    elif message == c.WM_MOUSEMOVE:
        note("move", *point)
    elif message in (c.WM_MOUSEWHEEL, WM_MOUSEHWHEEL):
        turn = ctypes.c_short(word >> 16).value
        turns = (turn, 0) if message == WM_MOUSEHWHEEL else (0, -turn)
        note("wheel", *turns, *win32gui.ScreenToClient(window, win32api.GetCursorPos()))
    elif message in (c.WM_KEYDOWN, c.WM_KEYUP, c.WM_SYSKEYDOWN, c.WM_SYSKEYUP):
        down = message in (c.WM_KEYDOWN, c.WM_SYSKEYDOWN)
        if down:
            flash(window)
        if word != VK_PACKET:
            name = KEYS.get(word) or (chr(word) if is_down(c.VK_SHIFT) else chr(word).lower())
            note("keydown" if down else "keyup", name, modifiers(), time)
    elif message == c.WM_CHAR and not is_down(c.VK_CONTROL):
        units += struct.pack("<H", word)
        if not 0xD800 <= word < 0xDC00:
            note("text", units.decode("utf-16-le").replace("\r", "\n").encode().hex())
            units = b""
    elif message == WM_INPUT:
        note_raw(long)
    elif message == c.WM_PAINT:
        paint(window)
    else:
        return win32gui.DefWindowProc(window, message, word, long)
    return 0


kind = win32gui.WNDCLASS()
kind.lpszClassName, kind.lpfnWndProc, kind.hCursor = (
    "witness",
    on_message,
    win32gui.LoadCursor(0, c.IDC_ARROW),
)
style = c.WS_POPUP | c.WS_VISIBLE
window = win32gui.CreateWindow(
    win32gui.RegisterClass(kind), sys.argv[2], style, 150, 120, 400, 300, 0, 0, 0, None
)
mouse_and_keyboard = b"".join(struct.pack("<2HIQ", 1, usage, 0, window) for usage in (2, 6))
assert user32.RegisterRawInputDevices(mouse_and_keyboard, 2, 16)
win32gui.UpdateWindow(window)
note("ready")
win32gui.PumpMessages()
