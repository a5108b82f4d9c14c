"""Shows a form in GTK 3. `toolkits.py` describes its arguments and files."""

import sys
from pathlib import Path

import gi

gi.require_version("Gtk", "3.0")
from gi.repository import GLib, Gtk  # noqa: E402

folder, layout = Path(sys.argv[1]), sys.argv[2]
grid = Gtk.Grid(row_spacing=6, column_spacing=12, margin=12)
bar, menus, readers, chosen = Gtk.MenuBar(), {}, {}, []


def add_menu(path, enabled):
    parent, _, name = path.rpartition(">")
    item = Gtk.MenuItem.new_with_mnemonic(f"_{name}")
    item.set_sensitive(enabled)
    item.connect("activate", lambda _: item.get_submenu() or chosen.append(path))
    if parent and not menus[parent].get_submenu():
        menus[parent].set_submenu(Gtk.Menu())
    (menus[parent].get_submenu() if parent else bar).append(item)
    menus[path] = item


def control(kind, caption, value, options):
    if kind in ("text", "password"):
        hint = caption if layout == "inside" and not value else ""
        entry = Gtk.Entry(text=value, visibility=kind == "text", placeholder_text=hint)
        return entry, entry.get_text
    if kind == "area":
        view, pane = Gtk.TextView(), Gtk.ScrolledWindow(shadow_type="in", min_content_height=64)
        view.get_buffer().set_text(value)
        pane.add(view)
        return pane, lambda: view.get_buffer().props.text
    if kind == "spin":
        spin = Gtk.SpinButton.new_with_range(0, 500, 1)
        spin.set_value(int(value))
        return spin, spin.get_value_as_int
    if kind == "check":
        box = Gtk.CheckButton(label=f"_{caption}", use_underline=True, active=value == "1")
        return box, lambda: int(box.get_active())
    if kind == "switch":
        switch = Gtk.Switch(active=value == "1", halign="start")
        return switch, lambda: int(switch.get_active())
    if kind == "radio":
        row, buttons = Gtk.Box(spacing=8), []
        for option in options:
            buttons.append(Gtk.RadioButton(label=option, group=buttons[0] if buttons else None))
            buttons[-1].set_active(option == value)
            row.add(buttons[-1])
        return row, lambda: next(each.get_label() for each in buttons if each.get_active())
    if kind == "list":
        store, pane = Gtk.ListStore(str), Gtk.ScrolledWindow(shadow_type="in", min_content_height=110)
        for option in options:
            store.append([option])
        tree = Gtk.TreeView(model=store, headers_visible=False)
        tree.append_column(Gtk.TreeViewColumn("", Gtk.CellRendererText(), text=0))
        tree.set_cursor(options.index(value))
        pane.add(tree)
        return pane, lambda: store[tree.get_selection().get_selected()[1]][0]
    combo = Gtk.ComboBoxText()
    for option in options:
        combo.append_text(option)
    combo.set_active(options.index(value))
    return combo, combo.get_active_text


for line in (folder / "form").read_text().splitlines():
    kind, caption, value, options, enabled, row, column, captioned = line.split("\t")
    if kind == "menu":
        add_menu(caption, enabled == "1")
        continue
    widget, readers[caption] = control(kind, caption, value, options.split("|"))
    widget.set_sensitive(enabled == "1")
    widget.set_valign(
        Gtk.Align.FILL
        if kind in ("area", "list")
        else Gtk.Align.START
        if layout == "above"
        else Gtk.Align.CENTER
    )
    beside = layout in ("left", "right")
    if captioned == "1":
        label = Gtk.Label(label=f"_{caption}{':' * beside}", use_underline=True, xalign=layout == "right")
        grid.attach(label, 2 * int(column), 2 * int(row), 1, 1)
    grid.attach(widget, 2 * int(column) + beside, 2 * int(row) + (not beside), 1, 1)


def report():
    lines = [(name, str(read()).replace("\n", "\\n")) for name, read in readers.items()]
    (folder / "next").write_text("".join(f"{a}\t{b}\n" for a, b in [*lines, ("menu", "|".join(chosen))]))
    (folder / "next").replace(folder / "state")
    return True


window, column = Gtk.Window(title="Form"), Gtk.Box(orientation="vertical")
column.add(bar)
column.add(grid)
window.add(column)
window.move(20, 10)
window.show_all()
GLib.timeout_add(100, report)
Gtk.main()
