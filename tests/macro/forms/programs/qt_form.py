"""Shows a form in Qt 5. `toolkits.py` describes its arguments and files."""

import sys
from pathlib import Path

from PyQt5 import QtWidgets as Widgets
from PyQt5.QtCore import Qt, QTimer
from PyQt5.QtGui import QColor, QPalette

folder, layout, theme = Path(sys.argv[1]), *sys.argv[2:4]
app = Widgets.QApplication([])
app.setStyle("Fusion")
if theme == "dark":
    palette = QPalette(QColor(53, 53, 53))
    palette.setColor(QPalette.Base, QColor(35, 35, 35))
    palette.setColor(QPalette.Highlight, QColor(42, 130, 218))
    palette.setColor(QPalette.PlaceholderText, QColor(150, 150, 150))
    for role in QPalette.Text, QPalette.WindowText:
        palette.setColor(QPalette.Disabled, role, QColor(120, 120, 120))
    app.setPalette(palette)
window, page = Widgets.QMainWindow(), Widgets.QWidget()
grid, menus, readers, chosen = Widgets.QGridLayout(page), {}, {}, []
lines = [line.split("\t") for line in (folder / "form").read_text().splitlines()]


def add_menu(path, enabled):
    parent, _, name = path.rpartition(">")
    holder = menus.get(parent) or window.menuBar()
    if any(line[1].startswith(f"{path}>") for line in lines):
        menus[path] = holder.addMenu(f"&{name}")
    else:
        holder.addAction(f"&{name}", lambda: chosen.append(path)).setEnabled(enabled)


def control(kind, caption, value, options):
    if kind in ("text", "password"):
        entry = Widgets.QLineEdit(value, placeholderText=caption if layout == "inside" and not value else "")
        entry.setEchoMode(entry.Normal if kind == "text" else entry.Password)
        entry.setMinimumWidth(180)
        return entry, entry.text
    if kind == "area":
        area = Widgets.QPlainTextEdit(value, maximumHeight=64)
        return area, area.toPlainText
    if kind == "spin":
        spin = Widgets.QSpinBox(maximum=500, value=int(value))
        return spin, spin.value
    if kind in ("check", "switch"):
        # Qt has no switch, so this one is a checkbox that comes after its caption.
        box = Widgets.QCheckBox(f"&{caption}" if kind == "check" else "", checked=value == "1")
        return box, lambda: int(box.isChecked())
    if kind == "radio":
        holder = Widgets.QWidget()
        row = Widgets.QHBoxLayout(holder)
        row.setContentsMargins(0, 0, 0, 0)
        buttons = [Widgets.QRadioButton(option, checked=option == value) for option in options]
        for button in buttons:
            row.addWidget(button)
        return holder, lambda: next(each.text() for each in buttons if each.isChecked())
    if kind == "list":
        listing = Widgets.QListWidget(maximumHeight=110)
        listing.addItems(options)
        listing.setCurrentRow(options.index(value))
        return listing, lambda: listing.currentItem().text()
    combo = Widgets.QComboBox()
    combo.addItems(options)
    combo.setCurrentText(value)
    return combo, combo.currentText


for kind, caption, value, options, enabled, row, column, captioned in lines:
    if kind == "menu":
        add_menu(caption, enabled == "1")
        continue
    widget, readers[caption] = control(kind, caption, value, options.split("|"))
    widget.setEnabled(enabled == "1")
    beside = layout in ("left", "right")
    if captioned == "1":
        label = Widgets.QLabel(f"&{caption}{':' * beside}")
        label.setBuddy(widget)
        grid.addWidget(
            label, 2 * int(row), 2 * int(column), Qt.AlignRight if layout == "right" else Qt.AlignLeft
        )
    grid.addWidget(widget, 2 * int(row) + (not beside), 2 * int(column) + beside)


def report():
    state = [(name, str(read()).replace("\n", "\\n")) for name, read in readers.items()]
    (folder / "next").write_text("".join(f"{a}\t{b}\n" for a, b in [*state, ("menu", "|".join(chosen))]))
    (folder / "next").replace(folder / "state")


timer = QTimer(timeout=report)
timer.start(100)
window.setWindowTitle("Form")
window.setCentralWidget(page)
window.move(20, 30)
window.show()
app.exec()
