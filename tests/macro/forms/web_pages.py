"""A form as a web page: in Bootstrap, in MDUI's Material Design, or with the browser's own controls."""

from pathlib import Path

MODULES = Path(__file__).parents[3] / "node_modules"
READ = """window.chosen = []
window.state = () => Object.fromEntries([['menu', chosen.join('|')],
  ...[...document.querySelectorAll('[data-of]')]
  .filter(each => each.type !== 'radio' || each.checked)
  .map(each => [each.dataset.of, 'toggle' in each.dataset ? String(+each.checked) : each.value])])"""


def page(toolkit, form):
    material, dark = toolkit == "mdui", form.theme == "dark"
    files = {
        "bootstrap": ["bootstrap/dist/css/bootstrap.min.css", "bootstrap/dist/js/bootstrap.bundle.min.js"],
        "mdui": ["mdui/mdui.css", "mdui/mdui.global.js"],
        "html": [],
    }[toolkit]
    head = "".join(
        f"<link rel=stylesheet href={uri}>" if uri.endswith("css") else f"<script src={uri}></script>"
        for uri in ((MODULES / name).as_uri() for name in files)
    )
    cells = [_cell(form, each, *(_material if material else _plain)(form, each)) for each in form.controls]
    menus = {"bootstrap": _bootstrap_menu, "mdui": _material_menu}.get(toolkit, lambda *_: "")
    return f"""<!doctype html><html data-bs-theme={form.theme} class=mdui-theme-{form.theme}>
        <meta charset=utf-8>{head}<script>{READ}</script>
        <body style="margin: 8px 24px; font-family: sans-serif; color-scheme: {form.theme};
        {"background: #121212; color: #eee" * (dark and toolkit == "html")}">
        <nav style="display: flex">{"".join(menus(form, path) for path in form.items_of(""))}</nav>
        <div style="display: grid; grid-template-columns: repeat({form.columns}, 1fr); gap: 12px 36px;
        max-width: {form.columns * 480}px; align-items: start">{"".join(cells)}</div>"""


def _cell(form, control, markup, names_itself):
    if names_itself:
        return f"<div>{markup}</div>"
    if form.layout in ("left", "right"):
        caption = f"<label style='flex: 0 0 130px; text-align: {form.layout}'>{control.caption}</label>"
        row = "display: flex; gap: 14px; align-items: baseline"
        return f"<div style='{row}'>{caption}<div style='flex: 1'>{markup}</div></div>"
    return f"<div><label class=form-label>{control.caption}</label><div>{markup}</div></div>"


def _plain(form, control):
    kind, caption, value = control.kind, control.caption, control.value
    own = f"data-of='{caption}' {'' if control.enabled else 'disabled'}"
    if kind in ("check", "switch"):
        box = f"<input type=checkbox class=form-check-input data-toggle {own} {'checked' * (value == '1')}>"
        return f"<label class='form-check {'form-switch' * (kind == 'switch')}'>{box} {caption}</label>", True
    if kind == "radio":
        button = "<label class='form-check form-check-inline'><input type=radio class=form-check-input"
        buttons = (
            f"{button} name='{caption}' value='{each}' {own} {'checked' * (each == value)}> {each}</label> "
            for each in control.options
        )
        return "".join(buttons), False
    if kind in ("combo", "list"):
        options = "".join(
            f"<option {'selected' * (each == value)}>{each}</option>" for each in control.options
        )
        return f"<select class=form-select {own} {'size=5' * (kind == 'list')}>{options}</select>", False
    inside = not form.is_captioned(control)
    own += f" class=form-control placeholder='{caption * inside}'"
    if kind == "area":
        return f"<textarea rows=3 {own}>{value}</textarea>", False
    return f"<input type={'number' if kind == 'spin' else kind} value='{value}' {own}>", inside


def _material(form, control):
    kind, caption, value = control.kind, control.caption, control.value
    own = f"data-of='{caption}' {'' if control.enabled else 'disabled'}"
    ticked = f"data-toggle {own} {'checked' * (value == '1')}"
    if kind == "check":
        return f"<mdui-checkbox {ticked}>{caption}</mdui-checkbox>", True
    if kind == "switch":
        row = "display: flex; justify-content: space-between; align-items: center"
        return f"<div style='{row}'>{caption}<mdui-switch {ticked}></mdui-switch></div>", True
    own += f" value='{value}'"
    if kind == "radio":
        buttons = "".join(f"<mdui-radio value='{each}'>{each}</mdui-radio>" for each in control.options)
        return f"<mdui-radio-group {own}>{buttons}</mdui-radio-group>", False
    own += f" label='{caption}' variant={'filled' if form.layout in ('left', 'inside') else 'outlined'}"
    if kind in ("combo", "list"):
        items = "".join(f"<mdui-menu-item value='{each}'>{each}</mdui-menu-item>" for each in control.options)
        style = "<style>mdui-select::part(menu) { max-height: 300px; overflow: auto }</style>"
        return f"{style}<mdui-select {own}>{items}</mdui-select>", True
    how = {"area": "rows=3", "spin": "type=number"}.get(kind, f"type={kind}")
    return f"<mdui-text-field {how} {own}></mdui-text-field>", True


def _bootstrap_menu(form, path):
    name, inner = path.rpartition(">")[2], form.items_of(path)
    if not inner:
        disabled = "disabled" * (path in form.disabled_items)
        act = f"chosen.push('{path}'); document.body.click()"
        return f'<button class=dropdown-item {disabled} onclick="{act}">{name}</button>'
    look, side = ("dropdown-item", "dropend") if ">" in path else ("btn", "dropdown")
    return f"""<div class={side}><button class='{look} dropdown-toggle' data-bs-toggle=dropdown
        data-bs-auto-close=outside>{name}</button>
        <div class=dropdown-menu>{"".join(_bootstrap_menu(form, each) for each in inner)}</div></div>"""


def _material_menu(form, path):
    name, inner = path.rpartition(">")[2], form.items_of(path)
    items = "".join(_material_menu(form, each) for each in inner)
    if ">" not in path:
        button = f"<mdui-button slot=trigger variant=text>{name}</mdui-button>"
        return f"<mdui-dropdown>{button}<mdui-menu>{items}</mdui-menu></mdui-dropdown>"
    own = "slot=submenu" * (path.count(">") > 1) + " disabled" * (path in form.disabled_items)
    act = "" if inner else f"chosen.push('{path}'); this.closest('mdui-dropdown').open = false"
    return f'<mdui-menu-item {own} onclick="{act}">{name}{items}</mdui-menu-item>'
