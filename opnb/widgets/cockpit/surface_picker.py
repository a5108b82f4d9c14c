"""Moving the controller to another surface, and the real desktop's two steps of consent."""

from functools import cache
from inspect import Parameter, signature
from itertools import count
from pathlib import Path

from IPython import get_ipython

import opnb
from opnb.core.errors import BadArgument, SurfaceClosed
from opnb.core.events import SurfaceChanged
from opnb.macro.runtime.controller import Controller
from opnb.surfaces import kinds, lifetime
from opnb.surfaces.surface import Surface, open_surfaces
from opnb.widgets.capture import OPNB, Written, name_in_notebook
from opnb.widgets.cockpit.panel import Panel
from opnb.widgets.cockpit.python_log import PythonLog
from opnb.widgets.link import Link, Request


class SurfacePicker(Panel):
    def __init__(self, link: Link, bot: Controller, python_log: PythonLog) -> None:
        super().__init__(link, bot)
        self._python_log = python_log
        self._first = bot.surface
        self.share("picker", self._state, SurfaceChanged)
        link.on("picker.choose", self._choose, queue="picker")
        link.on("picker.open", self._open, queue="picker")
        link.on("picker.close", self._close_surface, queue="picker")
        link.on("picker.reconnect", self._reconnect, queue="picker")
        link.on("consent.request", self._request_consent, queue="picker")
        link.on("consent.confirm", self._confirm_consent, queue="picker")
        link.on("consent.withdraw", lambda _: self._desktop().withdraw_consent(), queue="picker")

    def _choose(self, request: Request) -> None:
        surface = _listed(request["id"])
        self._move_to(surface, self._variable_for(surface))

    def _close_surface(self, request: Request) -> None:
        """The controller stays where it is: a run that is still ending must not carry on elsewhere."""
        surface = _listed(request["id"])
        self._python_log.add(f"{self._variable_for(surface)}.close()")
        surface.close()

    def _reconnect(self, _: Request) -> None:
        if isinstance(surface := self.bot.surface, opnb.VNC):
            surface.reconnect()
            self._python_log.add(f"{self._python_log.bot_name}.surface.reconnect()")

    def _open(self, request: Request) -> None:
        surface_class = kinds.class_of(request["kind"])
        arguments, keywords = [], {}
        for parameter, text in zip(_required(surface_class), request["values"], strict=True):
            if parameter.kind == parameter.KEYWORD_ONLY:
                keywords[parameter.name] = _converted(parameter, text)
            else:
                arguments.append(_converted(parameter, text))
        if name := request.get("secret"):
            keywords["password"] = OPNB.dot("Secret")(name)
        opened = self._written(surface_class)(*arguments, **keywords)
        lifetime.move_to_cell_of(opened.value.close, self._first.close)
        self._move_to(opened.value, opened.code)

    def _written(self, surface_class: type[Surface]) -> Written:
        name, module = surface_class.__name__, surface_class.__module__
        if getattr(opnb, name, None) is surface_class:
            return OPNB.dot(name)
        if variable := name_in_notebook(surface_class):
            return Written(surface_class, variable)
        self._python_log.add(f"import {module}")
        return Written(surface_class, f"{module}.{name}")

    def _move_to(self, surface: Surface, code: str) -> None:
        if not self.bot.surface.closed:
            self._variable_for(self.bot.surface)
        self.bot.surface = surface
        self._python_log.add(f"{self._python_log.bot_name}.surface = {code}")

    def _variable_for(self, surface: Surface) -> str:
        """A surface that no variable holds is given one, or no later line could name it."""
        if name := name_in_notebook(surface):
            return name
        shell = get_ipython()
        variables = shell.user_ns if shell else {}
        names = (f"{type(surface).__name__.lower()}{number}" for number in count(1))
        name = next(name for name in names if name not in variables)
        variables[name] = surface
        if surface is self.bot.surface:
            self._python_log.add(f"{name} = {self._python_log.bot_name}.surface")
        return name

    def _desktop(self) -> "opnb.Desktop":
        if isinstance(surface := self.bot.surface, opnb.Desktop):
            return surface
        raise BadArgument("The cockpit is no longer showing the real desktop.")

    def _request_consent(self, _: Request) -> object:
        desktop = self._desktop()
        return {"token": desktop.request_consent(), "warning": desktop.consent_warning}

    def _confirm_consent(self, request: Request) -> bool:
        self._desktop().confirm_consent(request["token"])
        return True

    def _state(self) -> object:
        current = self.bot.surface
        surfaces = dict.fromkeys([*open_surfaces(), current])
        consent = None
        if isinstance(current, opnb.Desktop) and not current.closed:
            consent = "given" if current.consented else "needed"
        return {
            "surfaces": [{"id": str(id(surface)), "name": _describe(surface)} for surface in surfaces],
            "kinds": [
                {"kind": kind, "fields": [parameter.name for parameter in _required(surface_class)]}
                for kind, surface_class in kinds.known().items()
            ],
            "current": str(id(current)),
            "closed": current.closed,
            "consent": consent,
            "disconnected": isinstance(current, opnb.VNC) and not (current.closed or current.connected),
        }


@cache
def _required(surface_class: type[Surface]) -> list[Parameter]:
    """The constructor's arguments that a person has to give."""
    return [
        parameter
        for parameter in signature(surface_class).parameters.values()
        if parameter.default is parameter.empty
        and parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    ]


def _converted(parameter: Parameter, text: str) -> object:
    number = {int: int, "int": int, float: float, "float": float}.get(parameter.annotation)
    try:
        return number(text) if number else text
    except ValueError:
        raise BadArgument(f"{parameter.name} is a number, not {text!r}.") from None


def _listed(wanted: str) -> Surface:
    for surface in open_surfaces():
        if str(id(surface)) == wanted:
            return surface
    raise SurfaceClosed("That surface has closed. Choose another, or start a new one.")


def _describe(surface: Surface) -> str:
    detail = "closed" if surface.closed else name_in_notebook(surface)
    if detail is None and isinstance(surface, opnb.Sandbox):
        detail = Path(surface.command[0]).name
    elif detail is None and isinstance(surface, opnb.VNC):
        detail = surface.address
    return f"{type(surface).__name__} · {detail}" if detail else type(surface).__name__
