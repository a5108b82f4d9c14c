"""The STOP button on macOS and Windows. Tk needs a main thread, so this file also runs as a script.

The script reads lines of `x y w h stopped`, answers each with `shown`, and prints `stop` for a click.
It ends when its input does, so it never outlives opnb.
"""

import queue
import subprocess
import sys
import threading
from collections.abc import Callable

_TIMEOUT = 30.0


class TkButton:
    def __init__(self, on_click: Callable[[], None]) -> None:
        self._on_click = on_click
        self._answers: queue.SimpleQueue[bool] = queue.SimpleQueue()
        self._said: list[str] = []
        self._process = subprocess.Popen(
            [sys.executable, "-I", __file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            bufsize=0,
            # A kernel interrupt goes to the whole process group.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        self._listener = threading.Thread(target=self._listen, name="opnb-stop-button", daemon=True)
        self._listener.start()

    @property
    def complaint(self) -> str:
        return self._said[-1] if self._said else "it gave no reason"

    def show(self, box: tuple[int, int, int, int], stopped: bool) -> bool:
        """Whether the button is now there."""
        assert self._process.stdin
        try:
            self._process.stdin.write(f"{' '.join(map(str, box))} {stopped:d}\n".encode())
            return self._answers.get(timeout=_TIMEOUT)
        except (OSError, queue.Empty):
            return False

    def close(self) -> None:
        with self._process:
            self._process.kill()
            self._listener.join()

    def _listen(self) -> None:
        assert self._process.stdout
        for line in self._process.stdout:
            match line.decode(errors="replace").strip():
                case "shown":
                    self._answers.put(True)
                case "stop":
                    self._on_click()
                case other:
                    self._said.append(other)
        self._answers.put(False)


def _run() -> None:
    import tkinter

    if sys.platform == "win32":
        import ctypes

        # The box comes in physical pixels.
        ctypes.windll.shcore.SetProcessDpiAwareness(2)
    root = tkinter.Tk()
    root.title("opnb STOP")
    root.overrideredirect(True)
    root.attributes("-topmost", True)
    label = tkinter.Label(root, foreground="white")
    label.pack(fill="both", expand=True)
    label.bind("<ButtonPress>", lambda _: print("stop", flush=True))
    lines: queue.SimpleQueue[str] = queue.SimpleQueue()

    def read() -> None:
        for line in sys.stdin:
            lines.put(line)
        lines.put("")

    def obey() -> None:
        while not lines.empty():
            if not (line := lines.get()):
                root.destroy()
                return
            x, y, w, h, stopped = map(int, line.split())
            root.geometry(f"{w}x{h}+{x}+{y}")
            text, color = ("STOPPED", "#555555") if stopped else ("STOP opnb", "#c62828")
            label.configure(text=text, background=color, font=("Helvetica", -h // 2, "bold"))
            root.attributes("-topmost", True)
            root.update_idletasks()
            print("shown", flush=True)
        root.after(10, obey)

    threading.Thread(target=read, daemon=True).start()
    root.after(0, obey)
    root.mainloop()


if __name__ == "__main__":
    _run()
