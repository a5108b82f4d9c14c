"""The tools for the OpenAI Agents SDK: an `AsyncComputer`, and the rest as function tools."""

import asyncio
import json
import textwrap
from base64 import b64encode
from collections.abc import Iterable, Mapping
from io import BytesIO
from typing import Any, Literal, Self

from PIL import Image, ImageDraw, ImageFont

from opnb.agents.tools import Toolbox, ToolResult, ToolSpec
from opnb.core.errors import BadArgument, Blocked, NotInstalled, Stopped
from opnb.core.extras import install_line
from opnb.core.text import data_url
from opnb.macro.model.macro import Macro
from opnb.macro.runtime.controller import Controller
from opnb.surfaces.browser import Browser
from opnb.surfaces.inputs import NOTCH

try:
    from agents import AsyncComputer, ComputerTool, FunctionTool, Tool, ToolOutputImage, ToolOutputText
    from agents.tool import ComputerToolSafetyCheckData
except ImportError as error:
    raise NotInstalled(
        f"This needs the OpenAI Agents SDK. In a cell, run: {install_line('openai-agents')}"
    ) from error

_CLICKS = {"left": "left_click", "right": "right_click", "wheel": "middle_click"}


class OpenAIComputer(AsyncComputer):
    """Takes a Toolbox, or a Controller and a Toolbox's options.

    A computer call is answered with a picture alone, so a refusal is written across the top of the next
    one. STOP, a spent budget and a person's taking control raise, which ends the SDK's run.

    >>> with OpenAIComputer(bot, macros=[chop]) as computer:
    ...     await Runner.run(Agent("player", tools=computer.tools), "Chop a tree")
    """

    def __init__(
        self,
        controller: Controller | Toolbox,
        macros: Iterable[Macro] | Mapping[str, Macro] = (),
        sites: str | Iterable[str] | None = None,
        **options: Any,
    ) -> None:
        if not isinstance(controller, Toolbox):
            controller = Toolbox(controller, macros, sites, **options)
        elif macros or sites or options:
            raise BadArgument("A Toolbox has its own options. Give them to it.")
        self.toolbox = controller
        if self.toolbox.coordinates != "pixels":
            raise BadArgument('The Agents SDK answers in pixels. Leave coordinates at "pixels".')
        self._problems: list[str] = []

    def __enter__(self) -> Self:
        self.toolbox.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        self.toolbox.end()

    @property
    def instructions(self) -> str:
        return self.toolbox.instructions

    @property
    def tools(self) -> list[Tool]:
        """The ComputerTool, whose safety checks go to the user, and then every other tool."""
        others = [self._function(spec) for spec in self.toolbox.specs if spec.name != "computer"]
        return [ComputerTool(self, on_safety_check=self.on_safety_check), *others]

    async def on_safety_check(self, check: ComputerToolSafetyCheckData) -> bool:
        """Ask in the cockpit. With nobody there to ask, the answer is no."""
        flagged = check.safety_check
        try:
            return await asyncio.to_thread(self.toolbox.ask, flagged.message or flagged.code or "Go on?")
        except asyncio.CancelledError:
            self.toolbox.interrupt()
            raise

    @property
    def environment(self) -> Literal["browser", "ubuntu"]:
        return "browser" if isinstance(self.toolbox.controller.surface, Browser) else "ubuntu"

    @property
    def dimensions(self) -> tuple[int, int]:
        return self.toolbox.scaling.size

    async def screenshot(self) -> str:
        result = await self._act("screenshot")
        problems, self._problems = self._problems, []
        if not problems:
            return b64encode(result.images[0]).decode()
        image = Image.open(BytesIO(result.images[0])) if result.images else Image.new("RGB", self.dimensions)
        return b64encode(_captioned(image, problems)).decode()

    async def click(self, x: int, y: int, button: str, *, keys: list[str] | None = None) -> None:
        if button in ("back", "forward"):
            self._note(await self._call("navigate", {"url": button}))
        else:
            await self._act(_CLICKS.get(button, button), keys, coordinate=[x, y])

    async def double_click(self, x: int, y: int, *, keys: list[str] | None = None) -> None:
        await self._act("double_click", keys, coordinate=[x, y])

    async def move(self, x: int, y: int, *, keys: list[str] | None = None) -> None:
        await self._act("mouse_move", keys, coordinate=[x, y])

    async def drag(self, path: list[tuple[int, int]], *, keys: list[str] | None = None) -> None:
        start, end = (path[0], path[-1]) if path else (None, None)
        await self._act("left_click_drag", keys, start_coordinate=start, via=path[1:-1], coordinate=end)

    async def scroll(
        self, x: int, y: int, scroll_x: int, scroll_y: int, *, keys: list[str] | None = None
    ) -> None:
        scale = getattr(self.toolbox.controller.surface, "scale", 1)
        notch = NOTCH * scale * self.dimensions[0] / self.toolbox.scaling.frame_size[0]
        for distance, ways in (scroll_x, ("left", "right")), (scroll_y, ("up", "down")):
            if distance:
                turn = {"scroll_direction": ways[distance > 0], "scroll_amount": abs(distance) / notch}
                await self._act("scroll", keys, coordinate=[x, y], **turn)

    async def type(self, text: str) -> None:
        secret = text[1:-1] if text in (f"<{name}>" for name in self.toolbox.secrets) else None
        await self._act("type", **({"secret": secret} if secret else {"text": text}))

    async def keypress(self, keys: list[str]) -> None:
        # The model writes every key in capitals, and means Shift only when it names it.
        await self._act("key", [key.lower() for key in keys])

    async def wait(self) -> None:
        await self._act("wait")

    async def _act(self, action: str, keys: list[str] | None = None, /, **arguments: Any) -> ToolResult:
        held = {"text": "+".join(keys)} if keys else {}
        result = await self._call("computer", {"action": action, "return_image": False, **held, **arguments})
        if result.is_error and self.toolbox.handoff is not None:
            raise Blocked("A person has control. Run the agent again after toolbox.hand_back().")
        self._note(result)
        return result

    async def _call(self, name: str, arguments: Any) -> ToolResult:
        result = await self.toolbox.acall(name, arguments)
        if (ending := self.toolbox.ending) and not ending.own:
            raise (Stopped if ending.status == "stopped" else Blocked)(ending.reason)
        return result

    def _note(self, result: ToolResult) -> None:
        data = result.data
        self._problems += [data[key] for key in ("error", "blocked", "warning") if key in data]
        self._problems += data.get("events", [])

    def _function(self, spec: ToolSpec) -> FunctionTool:
        async def invoke(_: object, arguments: str) -> list[ToolOutputText | ToolOutputImage]:
            try:
                given = json.loads(arguments or "{}")
            except (ValueError, RecursionError):
                given = arguments
            result = await self._call(spec.name, given)
            images = (ToolOutputImage(image_url=data_url(png)) for png in result.images)
            return [ToolOutputText(text=result.text), *images]

        return FunctionTool(spec.name, spec.description, spec.schema, invoke, strict_json_schema=False)

    def __repr__(self) -> str:
        return f"<OpenAIComputer {self.dimensions[0]}x{self.dimensions[1]} {self.toolbox!r}>"


def _captioned(image: Image.Image, problems: list[str]) -> bytes:
    lines = [line for each in problems for line in textwrap.wrap(f"opnb: {each}", image.width // 9)][:6]
    pen = ImageDraw.Draw(image)
    pen.rectangle((0, 0, image.width, 20 * len(lines) + 4), "white")
    for row, line in enumerate(lines):
        pen.text((4, 2 + 20 * row), line, "black", ImageFont.load_default(16))
    image.save(buffer := BytesIO(), "PNG")
    return buffer.getvalue()
